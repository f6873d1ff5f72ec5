//! Replays scripts recorded from OpenJDK 17's `ThreadPoolExecutor`, and expects the same line at
//! every step. Set `MILLPOND_JDK_TRACES` to replay another file than `jdk-traces.txt`.
//!
//! A blank line separates scripts. The first line of each describes the pool, and every other is
//! `STEP -> OUTCOME | what is seen once the pool has settled`. A task blocks until its `finish`
//! step, unless it finds itself on the submitting thread.

mod support;

use std::collections::{BTreeSet, HashMap};
use std::fmt::Debug;
use std::str::FromStr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, fs, mem, thread};

use millpond::{Growth, Pool, Queue, RejectedKind, RejectionPolicy};
use support::threads::ThreadWatch;
use support::{Counter, Gate, PATIENCE, assert_balanced, elastic, in_parallel, watchdog_within};

const KEEP_ALIVE: Duration = Duration::from_secs(3600);
const SHORT_KEEP_ALIVE: Duration = Duration::from_millis(1);

/// How long a line must stand, with every thread asleep, to count as settled. Sleeping threads
/// change nothing until a timer fires, so this need only outlast the short keep-alive.
const DWELL: Duration = Duration::from_millis(6);

/// Replaying is mostly waiting, so many scripts go at once.
const SCRIPTS_AT_ONCE: usize = 12;

#[test]
fn every_script_gives_the_answers_of_the_jdk() {
    let traces = match env::var_os("MILLPOND_JDK_TRACES") {
        Some(path) => fs::read_to_string(path).expect("MILLPOND_JDK_TRACES names a readable file"),
        None => include_str!("jdk-traces.txt").to_owned(),
    };
    watchdog_within(10 * PATIENCE, move || {
        let lines: Vec<&str> = traces.lines().collect();
        let scripts: Vec<&[&str]> = lines
            .split(|line| line.is_empty())
            .filter(|script| !script.is_empty())
            .collect();
        assert!(!scripts.is_empty(), "the file holds no script");

        // A difference costs a long wait, so each thread stops at its first.
        let next = Counter::new();
        let results = in_parallel(SCRIPTS_AT_ONCE, |_| {
            std::iter::from_fn(|| scripts.get(next.bump())).try_for_each(|script| replay(script))
        });
        let differences: Vec<String> = results.into_iter().filter_map(Result::err).collect();
        assert!(differences.is_empty(), "{}", differences.join("\n\n"));
        println!("replayed {} scripts", scripts.len());
    });
}

/// Replays one script. The error holds the script up to its first difference.
fn replay(script: &[&str]) -> Result<(), String> {
    let mut player = Player::new(script[0]);
    for (index, line) in script.iter().enumerate().skip(1) {
        let (step, answer) = line.split_once(" -> ").expect("a step and its answer");
        let (_, expected) = answer.split_once(" | ").expect("an outcome and a view");
        let outcome = player.perform(step, expected);
        let ours = format!("{outcome} | {}", player.settle(expected));
        if ours != answer {
            let history = script[..=index].join("\n");
            return Err(format!("{history}\nbut millpond gave\n{step} -> {ours}"));
        }
        assert_balanced(&player.pool.stats());
    }
    Ok(())
}

/// What the tasks themselves report, so that the pool's own counts are not the only witness.
#[derive(Default)]
struct Board {
    running: BTreeSet<u32>,
    dropped_unrun: BTreeSet<u32>,
    ran_on_caller: bool,
}

/// Travels in a task, and tells the board if that task is dropped without running.
struct Ticket {
    id: u32,
    board: Arc<Mutex<Board>>,
    used: bool,
}

impl Ticket {
    fn run(mut self, submitter: thread::ThreadId, gate: &Gate) {
        self.used = true;
        if thread::current().id() == submitter {
            self.board.lock().unwrap().ran_on_caller = true;
        } else {
            self.board.lock().unwrap().running.insert(self.id);
            gate.wait();
            self.board.lock().unwrap().running.remove(&self.id);
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if !self.used {
            self.board.lock().unwrap().dropped_unrun.insert(self.id);
        }
    }
}

struct Player {
    // Before `pool`, so that the gates open before its drop waits for the tasks.
    gates: HashMap<u32, Gate>,
    pool: Pool,
    threads: ThreadWatch,
    board: Arc<Mutex<Board>>,
}

impl Player {
    fn new(header: &str) -> Self {
        let settings: HashMap<_, _> = header
            .split(' ')
            .filter_map(|word| word.split_once('='))
            .collect();
        let queue = match settings["queue"] {
            "unbounded" => Queue::unbounded(),
            "handoff" => Queue::handoff(),
            "priority" => Queue::priority(1000),
            other => Queue::bounded(parse(other.trim_start_matches("bounded:"))),
        };
        let policy = match settings["policy"] {
            "abort" => RejectionPolicy::Abort,
            "caller-runs" => RejectionPolicy::CallerRuns,
            "discard" => RejectionPolicy::Discard,
            "discard-oldest" => RejectionPolicy::DiscardOldest,
            other => panic!("unknown policy {other:?}"),
        };
        let threads = ThreadWatch::new();
        let pool = elastic(parse(settings["core"]), parse(settings["max"]))
            .core_timeout(parse(settings["core-timeout"]))
            .keep_alive(KEEP_ALIVE)
            .growth(Growth::QueueFirst)
            .queue(queue)
            .rejection(policy)
            .thread_factory(threads.factory())
            .build()
            .unwrap();
        Self {
            gates: HashMap::new(),
            pool,
            threads,
            board: Arc::default(),
        }
    }

    /// Performs one step and returns its outcome.
    fn perform(&mut self, step: &str, expected: &str) -> String {
        match step.split(' ').collect::<Vec<_>>()[..] {
            ["execute", id] => return self.execute(parse(id), None),
            ["execute", id, priority] => return self.execute(parse(id), Some(parse(priority))),
            ["finish", id] => self.gates[&parse(id)].open(),
            ["resize", core, max] => self.resize(parse(core), parse(max)),
            ["prestart"] => _ = self.pool.prestart_core_threads().unwrap(),
            ["expire"] => {
                self.set_keep_alive(SHORT_KEEP_ALIVE);
                self.settle(expected);
                self.set_keep_alive(KEEP_ALIVE);
            }
            ["shutdown"] => self.pool.shutdown(),
            ["shutdown-now"] => return self.shutdown_now(),
            _ => panic!("unknown step {step:?}"),
        }
        "ok".to_owned()
    }

    fn execute(&mut self, id: u32, priority: Option<u8>) -> String {
        let gate = self.gates.entry(id).or_insert_with(Gate::new).clone();
        let ticket = Ticket {
            id,
            board: Arc::clone(&self.board),
            used: false,
        };
        let submitter = thread::current().id();
        let task = move || ticket.run(submitter, &gate);
        let result = match priority {
            Some(priority) => self.pool.task().priority(priority).execute(task),
            None => self.pool.execute(task),
        };
        let refusal = result.map_err(|rejected| rejected.kind());
        let ran_on_caller = mem::take(&mut self.board.lock().unwrap().ran_on_caller);
        let dropped = self.take_dropped();
        match (refusal, ran_on_caller, &dropped[..]) {
            (Ok(()), false, []) => "ok".to_owned(),
            (Ok(()), true, []) => "caller-ran".to_owned(),
            (Ok(()), false, [victim]) => format!("dropped:{victim}"),
            (Err(RejectedKind::Full), false, &[own]) if own == id => "full".to_owned(),
            (Err(RejectedKind::ShutDown), false, &[own]) if own == id => "shut-down".to_owned(),
            other => format!("{other:?}"),
        }
    }

    fn shutdown_now(&self) -> String {
        let returned = self.pool.shutdown_now();
        assert_eq!(
            self.take_dropped(),
            [0; 0],
            "tasks were dropped, not returned"
        );
        drop(returned);
        format!("returned:{}", list(&self.take_dropped()))
    }

    fn resize(&self, core: usize, max: usize) {
        self.pool
            .update_limits(|limits| (limits.core_threads, limits.max_threads) = (core, max))
            .unwrap();
    }

    fn set_keep_alive(&self, keep_alive: Duration) {
        self.pool
            .update_limits(|limits| limits.keep_alive = keep_alive)
            .unwrap();
    }

    fn take_dropped(&self) -> Vec<u32> {
        Vec::from_iter(mem::take(&mut self.board.lock().unwrap().dropped_unrun))
    }

    /// Waits until the pool rests at `expected`, and returns the last view if it never does.
    ///
    /// A pool that only passes through the line has a thread awake, or moves on within the dwell.
    fn settle(&self, expected: &str) -> String {
        let start = Instant::now();
        let resting = || self.threads.all_asleep() && self.view() == expected;
        while start.elapsed() < PATIENCE {
            if resting() {
                thread::sleep(DWELL);
                if resting() {
                    return expected.to_owned();
                }
            }
            thread::sleep(Duration::from_micros(500));
        }
        let awake = if self.threads.all_asleep() {
            ""
        } else {
            " (a thread never sleeps)"
        };
        self.view() + awake
    }

    fn view(&self) -> String {
        let stats = self.pool.stats();
        format!(
            "state={} threads={} running={} queued={} completed={} largest={}",
            format!("{:?}", stats.state).to_lowercase(),
            stats.threads,
            list(&self.board.lock().unwrap().running),
            stats.queued,
            stats.completed,
            stats.largest_threads,
        )
    }
}

fn list<'a>(ids: impl IntoIterator<Item = &'a u32>) -> String {
    let ids: Vec<String> = ids.into_iter().map(u32::to_string).collect();
    if ids.is_empty() {
        "-".to_owned()
    } else {
        ids.join(",")
    }
}

fn parse<T: FromStr<Err: Debug>>(word: &str) -> T {
    word.parse()
        .unwrap_or_else(|error| panic!("cannot read {word:?}: {error:?}"))
}
