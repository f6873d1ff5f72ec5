//! The rows of the table: a workload, the pools that run it, and the target.

/// An entrant for each pool, all measured by the same closure.
macro_rules! race {
    ($measure:expr; $($pool:expr),+ $(,)?) => {
        vec![$($crate::rows::Entrant::pool(move || $pool, $measure)),+]
    };
}

/// millpond with default settings, and every general-purpose peer.
macro_rules! everyone {
    ($workers:expr, $measure:expr) => {
        race![$measure;
            $crate::shared::pools::millpond($workers),
            $crate::shared::pools::StdMpsc::new($workers),
            $crate::pools::Crossbeam::new($workers),
            $crate::pools::Rayon::new($workers),
            $crate::pools::Tokio::new($workers),
            threadpool::ThreadPool::new($workers),
            $crate::pools::Executors::new($workers),
            $crate::pools::Affinity::new($workers),
        ]
    };
}

mod embedding;
mod features;
mod headline;
mod jdk;
mod lanes;
mod overhead;
mod wide;

use clap::ValueEnum;

use crate::shared::pools::{Pool, leak};

/// The name of the entrant that a row is about.
pub const MILLPOND: &str = <millpond::PoolHandle as Pool>::NAME;

/// The ratio at which millpond costs 10% more than the best peer.
const WITHIN_A_TENTH: f64 = 1.0 / 1.1;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Group {
    Headline,
    Wide,
    Features,
    Embedding,
    Overhead,
    /// Needs `java`, so it runs only when named.
    Jdk,
}

impl Group {
    pub fn rows(self, workers: usize) -> Vec<Row> {
        match self {
            Self::Headline => headline::rows(workers),
            Self::Wide => wide::rows(workers),
            Self::Features => features::rows(workers),
            Self::Embedding => embedding::rows(workers),
            Self::Overhead => overhead::rows(workers),
            Self::Jdk => jdk::rows(workers),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Target {
    /// The best peer's cost divided by millpond's is at least this.
    Ratio(f64),
    /// millpond costs at most this many nanoseconds more than the named entrants together.
    Adds {
        at_most: f64,
        beyond: &'static [&'static str],
    },
    None,
}

pub struct Row {
    pub id: String,
    pub title: String,
    /// Less is better in every unit.
    pub unit: &'static str,
    pub target: Target,
    pub entrants: Vec<Entrant>,
}

impl Row {
    /// A row in nanoseconds a task, with no target.
    fn new(id: impl Into<String>, title: impl Into<String>, entrants: Vec<Entrant>) -> Self {
        Self {
            id: id.into(),
            title: title.into(),
            unit: "ns",
            target: Target::None,
            entrants,
        }
    }

    fn unit(self, unit: &'static str) -> Self {
        Self { unit, ..self }
    }

    fn target(self, target: Target) -> Self {
        Self { target, ..self }
    }

    fn ratio(self, ratio: f64) -> Self {
        self.target(Target::Ratio(ratio))
    }

    fn against(mut self, peers: Vec<Entrant>) -> Self {
        self.entrants.extend(peers);
        self
    }
}

pub struct Entrant {
    pub name: &'static str,
    pub sampler: Sampler,
}

pub enum Sampler {
    /// Starts a pool, warms it up and returns its cost. The pool is left running.
    Rust(Box<dyn Fn() -> f64>),
    /// The arguments with which `java` prints a cost.
    Java(Vec<String>),
}

impl Entrant {
    fn new(name: &'static str, sample: impl Fn() -> f64 + 'static) -> Self {
        Self {
            name,
            sampler: Sampler::Rust(Box::new(sample)),
        }
    }

    fn pool<P: Pool>(
        start: impl Fn() -> P + 'static,
        measure: impl Fn(&'static P) -> f64 + 'static,
    ) -> Self {
        Self::new(P::NAME, move || measure(leak(start())))
    }

    fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }
}
