//! The service example, over real HTTP.

use std::net::{Ipv4Addr, TcpListener};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::launch::{assert_contains, example, run};
use crate::server::{Pending, Server};

trials![
    counts_primes_on_loopback_in_both_modes,
    a_bad_query_gets_400_and_the_reason,
    a_full_pool_answers_503_and_recovers,
    a_client_that_leaves_cancels_its_work,
    stale_work_expires_with_504,
    metrics_follow_the_pool,
    new_limits_apply_to_waiting_work,
    bad_limits_are_refused_and_change_nothing,
    a_port_in_use_is_named,
    #[cfg(unix)]
    sigterm_drains,
    #[cfg(unix)]
    ctrl_c_drains,
    #[cfg(unix)]
    a_second_signal_stops_at_once,
];

/// A `start_within_ms` that no test outlasts.
const PATIENT: u64 = 3_600_000;
const PRIMES_BELOW_1000: &str = "168\n";

fn count(server: &Server, below: u64, start_within_ms: u64) -> Pending {
    server.send(
        &format!("GET /primes?below={below}&start_within_ms={start_within_ms}"),
        "",
    )
}

fn small_server() -> Server {
    Server::start(&["--threads", "1", "--queue", "1"])
}

/// A server whose only thread is busy until the returned request is dropped.
fn busy_server() -> (Server, Pending) {
    let server = small_server();
    // A new thread's first task is active before it is past cancelling; one from the queue is not.
    assert_counted(count(&server, 1000, PATIENT));
    let endless = count(&server, u64::MAX, PATIENT);
    server.wait_for_stat("active", 1);
    (server, endless)
}

fn enqueue(server: &Server, start_within_ms: u64) -> Pending {
    let waiting = count(server, 1000, start_within_ms);
    server.wait_for_stat("queued", 1);
    waiting
}

#[track_caller]
fn assert_counted(request: Pending) {
    assert_eq!(request.answer().with_status(200), PRIMES_BELOW_1000);
}

fn counts_primes_on_loopback_in_both_modes() {
    for options in [&[][..], &["--spawn-blocking"]] {
        let server = Server::start(options);
        assert_eq!(server.address.ip(), Ipv4Addr::LOCALHOST);
        let answer = count(&server, 1000, PATIENT).answer();
        assert_contains(&answer.head, "x-request-id: test");
        assert_eq!(answer.with_status(200), PRIMES_BELOW_1000);
    }
}

fn a_bad_query_gets_400_and_the_reason() {
    let server = small_server();
    for (query, reason) in [
        ("", "below"),
        ("below=-1", "below"),
        ("below=9&above=2", "above"),
    ] {
        assert_contains(
            &server.get(&format!("/primes?{query}")).with_status(400),
            reason,
        );
    }
    assert_eq!(server.json("/stats")["accepted"], 0);
}

fn a_full_pool_answers_503_and_recovers() {
    let (server, endless) = busy_server();
    let waiting = enqueue(&server, PATIENT);
    assert_contains(&server.get("/primes?below=10").with_status(503), "full");

    drop(endless);
    assert_counted(waiting);
    assert_counted(count(&server, 1000, PATIENT));
    let stats = server.json("/stats");
    assert_eq!(
        [&stats["accepted"], &stats["completed"], &stats["rejected"]],
        [4, 4, 1]
    );
}

fn a_client_that_leaves_cancels_its_work() {
    let (server, endless) = busy_server();
    let waiting = enqueue(&server, PATIENT);

    // Work that has not started never does.
    waiting.hang_up();
    // Work that is running stops early.
    endless.hang_up();
    server.wait_for_stat("cancelled", 1);
    server.wait_for_stat("active", 0);
    assert_eq!(server.json("/stats")["completed"], 2);
}

fn stale_work_expires_with_504() {
    let (server, endless) = busy_server();
    let waiting = enqueue(&server, 1);
    // Its millisecond began before it was seen in the queue, so after this it has passed.
    thread::sleep(Duration::from_millis(2));

    drop(endless);
    waiting.answer().with_status(504);
    server.wait_for_stat("expired", 1);
}

fn metrics_follow_the_pool() {
    let server = small_server();
    for completed in 1..=2 {
        assert_counted(count(&server, 1000, PATIENT));
        let sample = format!("millpond_tasks_completed_total{{pool=\"primes\"}} {completed}\n");
        assert_contains(&server.get("/metrics").with_status(200), &sample);
    }
}

fn two_threads() -> Value {
    json!({ "core_threads": 2, "max_threads": 2, "queue_capacity": 5, "keep_alive": "30s" })
}

fn new_limits_apply_to_waiting_work() {
    let (server, _endless) = busy_server();
    let waiting = enqueue(&server, PATIENT);

    server
        .send("PUT /limits", &two_threads().to_string())
        .answer()
        .with_status(200);
    assert_eq!(server.json("/limits"), two_threads());
    assert_counted(waiting);
}

fn bad_limits_are_refused_and_change_nothing() {
    let server = small_server();
    let before = server.json("/limits");
    for (key, value) in [
        ("core_threads", json!(3)),
        ("max_threads", json!(40_000)),
        ("queue_capacity", json!(0)),
        ("keep_alive", json!("soon")),
        ("max_treads", json!(2)),
    ] {
        let mut limits = two_threads();
        limits[key] = value;
        let answer = server.send("PUT /limits", &limits.to_string()).answer();
        assert_contains(&answer.with_status(422), key);
    }
    server.send("PUT /limits", "{").answer().with_status(400);
    assert_eq!(server.json("/limits"), before);
}

fn a_port_in_use_is_named() {
    let taken = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let output = run(example("service").args(["--port", &port])).with_code(1);
    assert_contains(&output.stderr, &format!("cannot listen on port {port}"));
}

#[cfg(unix)]
fn drains_on(signal: &str) {
    let (server, endless) = busy_server();
    let waiting = enqueue(&server, PATIENT);
    server.signal(signal);
    server.lines.next_after("draining");

    drop(endless);
    assert_counted(waiting);
    server.lines.next_after("drained: ");
    server.process.finish().with_code(0);
}

#[cfg(unix)]
fn sigterm_drains() {
    drains_on("TERM");
}

#[cfg(unix)]
fn ctrl_c_drains() {
    drains_on("INT");
}

#[cfg(unix)]
fn a_second_signal_stops_at_once() {
    let (server, _endless) = busy_server();
    server.signal("INT");
    server.lines.next_after("draining");
    server.signal("INT");
    server.process.finish().with_code(1);
}
