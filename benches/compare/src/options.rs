//! The command line.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::RangedU64ValueParser;
use clap::{Parser, ValueEnum};

use crate::rows::{Group, Row};

/// Measures millpond side by side with other thread pools, and prints Markdown tables.
#[derive(Parser)]
pub struct Options {
    /// Worker threads in each pool (affinitypool allows no more than 512)
    #[arg(short, long, default_value_t = 2, value_parser = RangedU64ValueParser::<usize>::from(1..=512))]
    pub workers: usize,

    /// Samples of each pool in each row; the table shows their median
    #[arg(short, long, default_value_t = 7, value_parser = RangedU64ValueParser::<usize>::from(1..=1000))]
    pub samples: usize,

    /// Groups to run, separated by commas [default: all but jdk]
    #[arg(short, long, value_delimiter = ',')]
    group: Vec<Group>,

    /// Rows to run, separated by commas (see --list)
    #[arg(short, long, value_delimiter = ',')]
    row: Vec<String>,

    /// Pools to run, separated by commas (see --list)
    #[arg(short, long, value_delimiter = ',')]
    pool: Vec<String>,

    /// Draw the headline ratios into this SVG file
    #[arg(long, value_name = "FILE")]
    pub chart: Option<PathBuf>,

    /// A throughput sample repeats its workload for at least this long
    #[arg(long, value_name = "MS", default_value_t = 80, value_parser = clap::value_parser!(u64).range(1..))]
    pub sample_time: u64,

    /// Stop a sample that takes longer than this
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    pub time_limit: u32,

    /// Retake samples until a cache line's round trip is in this range before and after each
    #[arg(long, value_name = "MIN-MAX", value_parser = nanoseconds)]
    pub line_trip: Option<RangeInclusive<f64>>,

    /// Take one sample of one --row and one --pool in this process, for a profiler
    #[arg(long, requires_all = ["row", "pool"], conflicts_with_all = ["chart", "list"])]
    pub in_process: bool,

    /// List the rows and their pools
    #[arg(long)]
    pub list: bool,
}

impl Options {
    /// The chosen rows by group, each holding only the chosen pools.
    pub fn selection(&self) -> Result<Vec<(Group, Vec<Row>)>> {
        let mut selection = Vec::new();
        for &group in Group::value_variants() {
            let named = self.list || !self.row.is_empty() || !self.group.is_empty();
            if allows(&self.group, &group) && (named || group != Group::Jdk) {
                let mut rows = group.rows(self.workers);
                rows.retain_mut(|row| {
                    row.entrants
                        .retain(|entrant| allows(&self.pool, &entrant.name));
                    allows(&self.row, &row.id) && !row.entrants.is_empty()
                });
                selection.extend((!rows.is_empty()).then_some((group, rows)));
            }
        }

        let rows = || selection.iter().flat_map(|(_, rows)| rows);
        for id in &self.row {
            let found = rows().any(|row| row.id == *id);
            ensure!(
                found,
                "no row {id:?} has the chosen groups and pools; see --list"
            );
        }
        for name in &self.pool {
            let found = rows()
                .flat_map(|row| &row.entrants)
                .any(|entrant| entrant.name == name);
            ensure!(
                found,
                "no pool {name:?} runs in the chosen rows; see --list"
            );
        }
        let drawable = selection.iter().any(|(group, _)| *group == Group::Headline);
        ensure!(
            drawable || self.chart.is_none(),
            "--chart needs rows of the headline group"
        );
        Ok(selection)
    }
}

fn nanoseconds(text: &str) -> Result<RangeInclusive<f64>> {
    let (min, max) = text
        .split_once('-')
        .context("expected nanoseconds, such as 0-200")?;
    let range = min.parse()?..=max.parse()?;
    ensure!(!range.is_empty(), "MIN is above MAX");
    Ok(range)
}

/// An empty filter allows everything.
fn allows<T: PartialEq<U>, U>(filter: &[T], value: &U) -> bool {
    filter.is_empty() || filter.iter().any(|allowed| allowed == value)
}
