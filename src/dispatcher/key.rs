//! From a key to its lane.

use std::hash::{Hash, Hasher};

/// The golden ratio's fraction: odd, and with no pattern in its bits.
const SCATTER: u64 = 0x9e37_79b9_7f4a_7c15;

/// A number below `lanes` that depends on the whole key.
#[inline]
pub(super) fn lane_of<K: Hash + ?Sized>(key: &K, lanes: usize) -> usize {
    let mut hasher = KeyHasher(SCATTER);
    key.hash(&mut hasher);
    // Scales the hash to the range, without a division.
    wide_product(hasher.finish(), lanes as u64).0 as usize
}

/// The high and the low word.
#[inline]
fn wide_product(left: u64, right: u64) -> (u64, u64) {
    let product = u128::from(left) * u128::from(right);
    ((product >> u64::BITS) as u64, product as u64)
}

#[inline]
fn mix(word: u64) -> u64 {
    let (high, low) = wide_product(word, SCATTER);
    high ^ low
}

/// One multiplication a word: std's hasher would add a third to the cost of a send. It need not
/// resist chosen keys, as repeating one key crowds a lane just as well.
struct KeyHasher(u64);

impl Hasher for KeyHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(size_of::<u64>()) {
            let mut word = [0; size_of::<u64>()];
            word[..chunk.len()].copy_from_slice(chunk);
            self.0 = mix(self.0 ^ u64::from_le_bytes(word));
        }
    }

    #[inline]
    fn finish(&self) -> u64 {
        mix(self.0)
    }
}
