//! A row's samples, and the figures that follow from them.

use crate::rows::{MILLPOND, Row, Target};

#[derive(Clone, Copy)]
pub enum Failure {
    TimedOut,
    Crashed,
}

/// One pool's samples in one row.
pub struct Series {
    pub name: &'static str,
    pub failure: Option<Failure>,
    sorted: Vec<f64>,
}

impl Series {
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            failure: None,
            sorted: Vec::new(),
        }
    }

    pub fn add(&mut self, cost: f64) {
        self.sorted.push(cost);
        self.sorted.sort_by(f64::total_cmp);
    }

    /// A pool that failed even once has no figure.
    fn samples(&self) -> Option<&[f64]> {
        (self.failure.is_none() && !self.sorted.is_empty()).then_some(&self.sorted)
    }

    pub fn median(&self) -> Option<f64> {
        self.samples()
            .map(|all| all[(all.len() - 1) / 2].midpoint(all[all.len() / 2]))
    }

    pub fn range(&self) -> Option<(f64, f64)> {
        self.samples().map(|all| (all[0], all[all.len() - 1]))
    }
}

pub struct Outcome<'a> {
    pub row: &'a Row,
    pub series: Vec<Series>,
    /// A cache line's round trip, measured before and after each sample.
    pub line_trips: Series,
}

impl Outcome<'_> {
    pub fn of(&self, name: &str) -> Option<&Series> {
        self.series.iter().find(|series| series.name == name)
    }

    pub fn peers(&self) -> impl Iterator<Item = &Series> {
        self.series.iter().filter(|series| series.name != MILLPOND)
    }

    pub fn best_peer(&self) -> Option<(&'static str, f64)> {
        let medians = self
            .peers()
            .filter_map(|peer| Some((peer.name, peer.median()?)));
        medians.min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The best peer's cost divided by millpond's. None if millpond's is zero.
    pub fn ratio(&self) -> Option<f64> {
        Some(self.best_peer()?.1 / self.of(MILLPOND)?.median()?).filter(|ratio| ratio.is_finite())
    }

    /// millpond's cost less that of every one of `parts`.
    pub fn beyond(&self, parts: &[&str]) -> Option<f64> {
        let parts: Option<f64> = parts.iter().map(|part| self.of(part)?.median()).sum();
        Some(self.of(MILLPOND)?.median()? - parts?)
    }

    pub fn meets_target(&self) -> Option<bool> {
        match self.row.target {
            Target::Ratio(least) => Some(self.ratio()? >= least),
            Target::Adds { at_most, beyond } => Some(self.beyond(beyond)? <= at_most),
            Target::None => None,
        }
    }
}
