//! A pool called from async code, and scopes.

use std::fmt::Debug;
use std::time::Duration;

use tokio::runtime::Runtime;

use crate::shared::marks::{Mark, Marks, timed};
use crate::shared::workloads::{BATCH, tiny};

/// On tokio: submits a batch, awaits its handles in order, and repeats.
pub fn awaited<E: Debug, Handle: Future<Output = Result<usize, E>>>(
    runtime: &Runtime,
    marks: Marks,
    submit: impl Fn((usize, &'static Mark)) -> Handle,
) -> Duration {
    let mut handles = Vec::with_capacity(BATCH);
    let batches = async {
        for batch in marks.chunks(BATCH) {
            handles.extend(batch.iter().enumerate().map(&submit));
            for (index, handle) in handles.drain(..).enumerate() {
                assert_eq!(handle.await.expect("the task ran"), index);
            }
        }
    };
    timed(|| runtime.block_on(batches))
}

/// The body of a rayon scope that holds every task.
pub fn fill_rayon_scope(scope: &rayon::Scope<'_>, marks: Marks) {
    for task in marks.iter().map(tiny) {
        scope.spawn(|_| task());
    }
}
