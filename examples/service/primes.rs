//! `GET /primes`: the CPU work, and the two ways to keep it off the async threads.

use std::fmt::Display;
use std::time::Duration;

use axum::Router;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::routing::get;
use millpond::{JoinErrorKind, PoolHandle};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Job {
    below: u64,
    start_within_ms: Option<u64>,
}

type Failure = (StatusCode, String);

pub fn on_pool(pool: PoolHandle) -> Router {
    Router::new().route("/primes", get(pooled)).with_state(pool)
}

pub fn on_spawn_blocking() -> Router {
    Router::new().route("/primes", get(spawned))
}

async fn pooled(State(pool): State<PoolHandle>, Query(job): Query<Job>) -> Result<String, Failure> {
    let handle = pool
        .task()
        .start_within(Duration::from_millis(job.start_within_ms.unwrap_or(1000)))
        .try_submit(move || count_primes(job.below))
        .map_err(|rejected| failure(StatusCode::SERVICE_UNAVAILABLE, rejected))?;

    // When the client leaves, axum drops this future, and the handle with it.
    match handle.cancel_on_drop().await {
        Ok(count) => Ok(format!("{count}\n")),
        Err(error) if error.kind() == JoinErrorKind::Expired => {
            Err(failure(StatusCode::GATEWAY_TIMEOUT, error))
        }
        Err(error) => Err(failure(StatusCode::INTERNAL_SERVER_ERROR, error)),
    }
}

/// Here every request is queued, and is worked out in full even if its client has left.
async fn spawned(Query(job): Query<Job>) -> Result<String, Failure> {
    match tokio::task::spawn_blocking(move || count_primes(job.below)).await {
        Ok(count) => Ok(format!("{count}\n")),
        Err(error) => Err(failure(StatusCode::INTERNAL_SERVER_ERROR, error)),
    }
}

fn failure(status: StatusCode, reason: impl Display) -> Failure {
    (status, format!("{reason}\n"))
}

/// Stops early if the task is cancelled, when nobody is left to read the count.
fn count_primes(below: u64) -> usize {
    (2..below)
        .take_while(|_| !millpond::is_cancelled())
        .filter(|&number| (2..=number.isqrt()).all(|divisor| number % divisor != 0))
        .count()
}
