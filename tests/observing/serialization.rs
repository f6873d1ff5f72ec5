//! The `serde` feature: `Stats` out, `Limits` in and out.

use std::time::Duration;

use millpond::{Limits, Pool};
use serde_json::{Value, json};
use serde_test::{Configure, Token};

use crate::busy_snapshot;
use crate::support::watchdog;

const FILE: &str = r#"
core_threads = 2
max_threads = 4
queue_capacity = 100
keep_alive = "60s"
"#;

fn limits(queue_capacity: usize, keep_alive: Duration) -> Limits {
    let mut limits = Pool::new(2).unwrap().limits();
    (limits.max_threads, limits.queue_capacity, limits.keep_alive) =
        (4, queue_capacity, keep_alive);
    limits
}

/// Reads [`FILE`] with `key` set to `value`, as JSON and as TOML.
fn read_with(key: &str, value: Value) -> [Result<Limits, String>; 2] {
    let mut file: Value = toml::from_str(FILE).unwrap();
    file[key] = value;
    [
        serde_json::from_str(&file.to_string()).map_err(|error| error.to_string()),
        toml::from_str(&toml::to_string(&file).unwrap()).map_err(|e| e.message().to_owned()),
    ]
}

#[test]
fn a_pool_reloads_its_limits_from_a_file_and_still_checks_them() {
    let pool = Pool::new(1).unwrap();
    let reload = |file: &str| {
        let loaded: Limits = toml::from_str(file).unwrap();
        pool.update_limits(|limits| *limits = loaded)
    };
    reload(FILE).unwrap();
    let error = reload(&FILE.replace("= 2", "= 5")).unwrap_err();
    assert!(error.to_string().contains("core_threads is 5"), "{error}");
    assert_eq!(pool.limits(), limits(100, Duration::from_secs(60)));
}

#[test]
fn durations_are_read_with_their_units() {
    let spellings = [
        ("250ms", 250),
        ("1.5s", 1500),
        ("1m 30s", 90_000),
        ("2 hours", 7_200_000),
    ];
    for (text, millis) in spellings {
        for read in read_with("keep_alive", json!(text)) {
            assert_eq!(read, Ok(limits(100, Duration::from_millis(millis))));
        }
    }
}

#[test]
fn limits_round_trip_through_json_and_toml() {
    let tick = Duration::from_nanos(1);
    let times = [
        Duration::ZERO,
        tick,
        Duration::new(90_061, 7),
        Duration::MAX - tick,
        Duration::MAX,
    ];
    for capacity in [0, 100, isize::MAX as usize, usize::MAX] {
        for limits in times.map(|keep_alive| limits(capacity, keep_alive)) {
            let json = serde_json::to_string(&limits).unwrap();
            assert_eq!(serde_json::from_str::<Limits>(&json).unwrap(), limits);
            let toml = toml::to_string(&limits).unwrap();
            assert_eq!(toml::from_str::<Limits>(&toml).unwrap(), limits);
        }
    }
}

#[test]
fn no_limit_is_a_word_except_where_a_binary_format_needs_a_number() {
    let tokens = |capacity| {
        [
            Token::Struct {
                name: "Limits",
                len: 4,
            },
            Token::Str("core_threads"),
            Token::U64(2),
            Token::Str("max_threads"),
            Token::U64(4),
            Token::Str("queue_capacity"),
            capacity,
            Token::Str("keep_alive"),
            Token::Str("forever"),
            Token::StructEnd,
        ]
    };
    let endless = limits(usize::MAX, Duration::MAX);
    serde_test::assert_tokens(&endless.readable(), &tokens(Token::Str("unbounded")));
    serde_test::assert_tokens(&endless.compact(), &tokens(Token::U64(usize::MAX as u64)));
}

#[test]
fn a_bad_key_or_value_is_an_error_that_names_it() {
    let mistakes = [
        ("max_thread", json!(4), "unknown field"),
        ("queue_capacity", json!(-1), "-1"),
        ("queue_capacity", json!(2.5), "2.5"),
        ("queue_capacity", json!("lots"), "lots"),
        ("keep_alive", json!(60), "`60`"),
        ("keep_alive", json!("60"), "unit"),
        ("keep_alive", json!(""), "empty"),
        ("keep_alive", json!("-5s"), "-5s"),
        ("keep_alive", json!("5 fortnights"), "fortnights"),
        ("keep_alive", json!("18446744073709551615s 1s"), "too large"),
        (
            "keep_alive",
            json!("18446744073709551615s 1000ms"),
            "too large",
        ),
    ];
    for (key, value, cause) in mistakes {
        for error in read_with(key, value).map(Result::unwrap_err) {
            assert!(error.contains(key) && error.contains(cause), "{error}");
        }
    }
}

#[test]
fn a_missing_key_is_an_error_that_names_it() {
    let file = FILE.replace("queue_capacity", "# queue_capacity");
    let error = toml::from_str::<Limits>(&file).unwrap_err();
    assert_eq!(error.message(), "missing field `queue_capacity`");
}

#[test]
fn stats_are_written_with_every_field() {
    watchdog(|| {
        let stats = busy_snapshot(Pool::builder());
        let expected = json!({
            "state": "running",
            "limits": {"core_threads": 2, "max_threads": 3, "queue_capacity": 7, "keep_alive": "1m"},
            "threads": 3, "largest_threads": 3, "active": 3, "queued": 7,
            "accepted": 45, "completed": 20, "panicked": 4, "cancelled": 5, "expired": 6,
            "evicted": 0, "returned": 0, "rejected": 8, "caller_ran": 0, "steals": stats.steals,
            "queue_wait": null, "run_time": null,
        });
        assert_eq!(json!(stats), expected);
    });
}

#[test]
fn histograms_are_written_as_summaries_in_seconds() {
    watchdog(|| {
        let stats = busy_snapshot(Pool::builder().timing(true));
        let runs = stats.run_time.as_ref().unwrap();
        let expected = json!({
            "count": 24,
            "mean_seconds": runs.mean().as_secs_f64(),
            "p50_seconds": runs.quantile(0.5).as_secs_f64(),
            "p90_seconds": runs.quantile(0.9).as_secs_f64(),
            "p99_seconds": runs.quantile(0.99).as_secs_f64(),
            "p999_seconds": runs.quantile(0.999).as_secs_f64(),
            "max_seconds": runs.max().as_secs_f64(),
        });
        assert_eq!(json!(stats)["run_time"], expected);
        let through_toml: Value = toml::from_str(&toml::to_string(&stats).unwrap()).unwrap();
        assert_eq!(through_toml, json!(stats));
    });
}
