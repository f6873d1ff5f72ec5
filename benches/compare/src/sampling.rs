//! Takes a row's samples, each in a fresh process, with the pools taking turns.

use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, io};

use anyhow::{Context, Result};
use wait_timeout::ChildExt;

use crate::options::Options;
use crate::outcome::{Failure, Outcome, Series};
use crate::rows::{Entrant, Row, Sampler};

pub fn measure<'a>(row: &'a Row, options: &Options) -> Result<Outcome<'a>> {
    let mut series: Vec<_> = row
        .entrants
        .iter()
        .map(|entrant| Series::new(entrant.name))
        .collect();
    for round in 0..options.samples {
        // Each round starts with another pool, so that none always has the same place.
        for turn in 0..series.len() {
            let index = (round + turn) % series.len();
            if series[index].failure.is_none() {
                match sample(row, &row.entrants[index], options)? {
                    Ok(cost) => series[index].add(cost),
                    Err(failure) => series[index].failure = Some(failure),
                }
            }
        }
    }
    Ok(Outcome { row, series })
}

fn sample(row: &Row, entrant: &Entrant, options: &Options) -> Result<Result<f64, Failure>> {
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
