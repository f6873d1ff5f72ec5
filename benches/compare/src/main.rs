//! Measures millpond side by side with other thread pools. The README beside this package
//! describes the method.

mod chart;
mod line_trip;
mod options;
mod outcome;
mod pools;
mod rows;
mod sampling;
#[path = "../../shared/mod.rs"]
mod shared;
mod table;
mod workloads;

use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;

use options::Options;
use rows::{Entrant, Group, MILLPOND, Row, Sampler};

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let options = Options::parse();
    let selection = options.selection()?;
    if options.list {
        list(&selection);
        Ok(())
    } else if options.in_process {
        sample_here(&selection, &options)
    } else {
        compare(&selection, &options)
    }
}

fn list(selection: &[(Group, Vec<Row>)]) {
    for (group, rows) in selection {
        println!("{group:?}");
        for row in rows {
            let pools: Vec<_> = row.entrants.iter().map(|entrant| entrant.name).collect();
            println!("  {:22}{}: {}", row.id, row.title, pools.join(", "));
        }
    }
}

fn sample_here(selection: &[(Group, Vec<Row>)], options: &Options) -> Result<()> {
    let rows = selection.iter().flat_map(|(_, rows)| rows);
    let entrants: Vec<_> = rows.flat_map(|row| &row.entrants).collect();
    let [
        Entrant {
            sampler: Sampler::Rust(sample),
            ..
        },
    ] = entrants[..]
    else {
        bail!("--in-process takes one row and one Rust pool");
    };
    workloads::throughput::SAMPLE_TIME.get_or_init(|| Duration::from_millis(options.sample_time));
    println!("{}", sample());
    Ok(())
}

fn compare(selection: &[(Group, Vec<Row>)], options: &Options) -> Result<()> {
    let allocator = if cfg!(feature = "mimalloc") {
        "mimalloc"
    } else {
        "system"
    };
    let (workers, cores, samples) = (options.workers, cores(), options.samples);
    let conditions = format!(
        "Workers: {workers}. Cores: {cores}. Allocator: {allocator}. Medians of {samples}."
    );
    println!(
        "{conditions} Times are per task; a ratio is the best peer's cost divided by millpond's."
    );

    let mut failed = Vec::new();
    for (group, rows) in selection {
        println!("\n### {group:?}\n\n{}", table::HEADER);
        let mut outcomes = Vec::new();
        for row in rows {
            let outcome = sampling::measure(row, options)?;
            println!("{}", table::line(&outcome));
            if outcome
                .of(MILLPOND)
                .is_some_and(|ours| ours.failure.is_some())
            {
                failed.push(row.id.as_str());
            }
            outcomes.push(outcome);
        }
        if let (Group::Headline, Some(file)) = (group, &options.chart) {
            let svg = chart::draw(&outcomes, &conditions);
            fs::write(file, svg).with_context(|| format!("cannot write the chart to {file:?}"))?;
        }
    }
    ensure!(
        failed.is_empty(),
        "millpond did not finish: {}",
        failed.join(", ")
    );
    Ok(())
}

fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}
