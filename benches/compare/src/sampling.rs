//! Takes a row's samples, each in a fresh process, with the pools taking turns.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use anyhow::{Context, Result, bail};
use wait_timeout::ChildExt;

use crate::line_trip;
use crate::options::Options;
use crate::outcome::{Failure, Outcome, Series};
use crate::rows::{Entrant, Row, Sampler};

/// How long to wait for the machine to come into the range of `--line-trip`.
const PATIENCE: Duration = Duration::from_secs(120);

type Sample = Result<f64, Failure>;

pub fn measure<'a>(row: &'a Row, options: &Options) -> Result<Outcome<'a>> {
    let mut series: Vec<_> = row
        .entrants
        .iter()
        .map(|entrant| Series::new(entrant.name))
        .collect();
    let mut line_trips = Series::new("line trip");
    for round in 0..options.samples {
        // Each round starts with another pool, so that none always has the same place.
        for turn in 0..series.len() {
            let index = (round + turn) % series.len();
            if series[index].failure.is_none() {
                let (sample, trips) = steady_sample(row, &row.entrants[index], options)?;
                trips
                    .into_iter()
                    .flatten()
                    .for_each(|trip| line_trips.add(trip));
                match sample {
                    Ok(cost) => series[index].add(cost),
                    Err(failure) => series[index].failure = Some(failure),
                }
            }
        }
    }
    Ok(Outcome {
        row,
        series,
        line_trips,
    })
}

/// A sample, and the line trips before and after it. A failure is never retaken.
fn steady_sample(
    row: &Row,
    entrant: &Entrant,
    options: &Options,
) -> Result<(Sample, [Option<f64>; 2])> {
    let wanted = |trip: Option<f64>| {
        options
            .line_trip
            .as_ref()
            .zip(trip)
            .is_none_or(|(range, trip)| range.contains(&trip))
    };
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        let before = line_trip::measure();
        if !wanted(before) {
            thread::sleep(Duration::from_millis(20));
            continue;
        }
        let sample = sample(row, entrant, options)?;
        let after = line_trip::measure();
        if sample.is_err() || wanted(after) {
            return Ok((sample, [before, after]));
        }
    }
    bail!("the machine did not stay in the range of --line-trip for a sample in {PATIENCE:?}")
}

fn sample(row: &Row, entrant: &Entrant, options: &Options) -> Result<Sample> {
    let mut command = command(row, entrant, options)?;
    let child = command.stdout(Stdio::piped()).spawn();
    let mut child = child.with_context(|| format!("cannot start {:?}", command.get_program()))?;
    match child.wait_timeout(Duration::from_secs(options.time_limit.into()))? {
        None => {
            child.kill()?;
            child.wait()?;
            Ok(Err(Failure::TimedOut))
        }
        Some(status) if !status.success() => Ok(Err(Failure::Crashed)),
        Some(_) => {
            let printed = io::read_to_string(child.stdout.context("the sample has no output")?)?;
            let cost = printed.trim().parse();
            Ok(Ok(cost.with_context(|| {
                format!("{} printed {printed:?}", entrant.name)
            })?))
        }
    }
}

fn command(row: &Row, entrant: &Entrant, options: &Options) -> Result<Command> {
    let mut command;
    if let Sampler::Java(arguments) = &entrant.sampler {
        command = Command::new("java");
        command.args(arguments);
    } else {
        command = Command::new(env::current_exe()?);
        command.args(["--in-process", "--row", &row.id, "--pool", entrant.name]);
        command.arg(format!("--workers={}", options.workers));
        command.arg(format!("--sample-time={}", options.sample_time));
    }
    Ok(command)
}
