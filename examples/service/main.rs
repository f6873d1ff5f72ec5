//! An HTTP service that counts primes on a bounded pool, and stays responsive under overload.
//!
//! ```text
//! cargo run --release --example service -- [--port 0] [--threads N] [--queue 32] [--spawn-blocking]
//! ```
//!
//! | Request | Answer |
//! |---|---|
//! | `GET /primes?below=N` | The count; 503 if the pool is full; 504 if the work did not start within `start_within_ms` (default 1,000) |
//! | `GET /metrics`, `GET /stats` | The pool's figures, for Prometheus or as JSON |
//! | `GET /limits`, `PUT /limits` | The pool's limits as JSON; 422 and the reason if new ones are bad |
//!
//! A client that leaves cancels its work. Ctrl-C or SIGTERM stops the service once every request
//! in progress has its answer; a second signal stops it at once. `load.sh` measures it under
//! overload.

mod admin;
mod primes;
mod signals;

use std::net::Ipv4Addr;
use std::num::NonZeroUsize;
use std::thread::available_parallelism;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::Request;
use axum::middleware::{self, Next};
use axum::response::Response;
use clap::Parser;
use millpond::{Pool, Queue};
use tokio::net::TcpListener;

/// Counts primes over HTTP, on loopback.
#[derive(Parser)]
struct Options {
    /// The port to listen on; 0 picks a free one
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// How many threads count primes
    #[arg(long, default_value_t = available_parallelism().unwrap_or(NonZeroUsize::MIN))]
    threads: NonZeroUsize,
    /// How many requests may wait for a thread
    #[arg(long, default_value_t = 32)]
    queue: usize,
    /// Serve /primes from tokio's blocking threads, with no pool, for comparison
    #[arg(long, conflicts_with = "queue")]
    spawn_blocking: bool,
}

pub fn main() -> Result<()> {
    let options = Options::parse();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .max_blocking_threads(options.threads.get())
        .enable_all()
        .build()?;

    if options.spawn_blocking {
        return runtime.block_on(serve(primes::on_spawn_blocking(), options.port));
    }

    let pool = Pool::builder()
        .name("primes")
        .threads(options.threads.get())
        .queue(Queue::bounded(options.queue))
        .timing(true)
        .build()?;
    let routes = primes::on_pool(pool.handle()).merge(admin::routes(pool.handle())?);

    runtime.block_on(async {
        serve(routes, options.port).await?;
        // Only now: a request that was still arriving during the drain needed the pool.
        pool.shutdown();
        pool.terminated().await;
        println!("drained: {}", pool.stats());
        Ok(())
    })
}

/// Serves until a signal has come and every request in progress has its answer.
async fn serve(routes: Router, port: u16) -> Result<()> {
    // Before the address is printed, so that whoever reads it may signal at once.
    let drain = signals::drain_requested()?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .await
        .with_context(|| format!("cannot listen on port {port}"))?;
    println!("listening on http://{}", listener.local_addr()?);

    let routes = routes.layer(middleware::from_fn(echo_request_id));
    Ok(axum::serve(listener, routes)
        .with_graceful_shutdown(drain)
        .await?)
}

/// Lets a client with many requests in flight, such as `load.lua`, match answers to them.
async fn echo_request_id(request: Request, next: Next) -> Response {
    const HEADER: &str = "x-request-id";
    let id = request.headers().get(HEADER).cloned();
    let mut response = next.run(request).await;
    if let Some(id) = id {
        response.headers_mut().insert(HEADER, id);
    }
    response
}
