//! Starts this binary as one of the examples, and waits for it within a deadline.

#[path = "../../examples/checksum.rs"]
mod checksum;
#[path = "../../examples/dispatch.rs"]
mod dispatch;
#[path = "../../examples/email.rs"]
mod email;
#[path = "../../examples/monitor.rs"]
mod monitor;
#[path = "../../examples/rejections.rs"]
mod rejections;
#[path = "../../examples/service/main.rs"]
mod service;

use std::ffi::OsStr;
use std::io::Read;
use std::process::{Child, Command, ExitCode, Stdio, Termination};
use std::time::{Duration, Instant};
use std::{env, thread};

const REQUEST: &str = "MILLPOND_EXAMPLE";
pub const DEADLINE: Duration = Duration::from_secs(60);

/// Runs an example's `main` if this process was started as one.
pub fn run_requested_example() -> Option<ExitCode> {
    Some(match env::var(REQUEST).ok()?.as_str() {
        "checksum" => checksum::main().report(),
        "dispatch" => dispatch::main().report(),
        "email" => email::main().report(),
        "monitor" => monitor::main().report(),
        "rejections" => rejections::main().report(),
        "service" => service::main().report(),
        other => panic!("{REQUEST} names no example: {other:?}"),
    })
}

pub fn example(name: &str) -> Command {
    example_through(env::current_exe().unwrap(), name)
}

/// As [`example`], for a `program` that leads to this binary.
pub fn example_through(program: impl AsRef<OsStr>, name: &str) -> Command {
    let mut command = Command::new(program);
    command.env(REQUEST, name);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < DEADLINE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(2));
    }
}

/// A child that is killed if its test fails.
pub struct Process(pub Child);

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        Self(command.spawn().unwrap())
    }

    /// Waits for the exit, and collects what was written to the pipes that nobody has taken.
    pub fn finish(mut self) -> Finished {
        let stdout = collect(self.0.stdout.take());
        let stderr = collect(self.0.stderr.take());
        wait_until("the example exits", || self.0.try_wait().unwrap().is_some());
        Finished {
            code: self.0.wait().unwrap().code(),
            stdout: stdout.join().unwrap(),
            stderr: String::from_utf8(stderr.join().unwrap()).unwrap(),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn collect(pipe: Option<impl Read + Send + 'static>) -> thread::JoinHandle<Vec<u8>> {
    thread::spawn(|| {
        let mut bytes = Vec::new();
        if let Some(mut pipe) = pipe {
            pipe.read_to_end(&mut bytes).unwrap();
        }
        bytes
    })
}

pub fn run(command: &mut Command) -> Finished {
    Process::spawn(command).finish()
}

pub struct Finished {
    code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn with_code(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stderr: {}", self.stderr);
        self
    }

    pub fn lines(&self) -> Vec<&str> {
        std::str::from_utf8(&self.stdout).unwrap().lines().collect()
    }
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in {text:?}");
}
