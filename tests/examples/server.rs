//! A running service example, and an HTTP client plain enough to hang up in mid-request.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::Value;

use crate::launch::{DEADLINE, Process, example, wait_until};

#[cfg_attr(windows, expect(dead_code, reason = "the signal tests need Unix"))]
pub struct Server {
    pub process: Process,
    pub address: SocketAddr,
    pub lines: Lines,
}

impl Server {
    pub fn start(options: &[&str]) -> Self {
        let mut command = example("service");
        // hyper closes a socket just before it drops the handler. With one async thread, both are
        // done before the service sees a test's next step.
        command.env("TOKIO_WORKER_THREADS", "1");
        let mut process = Process::spawn(command.args(options).stderr(Stdio::inherit()));
        let lines = Lines::of(process.0.stdout.take().unwrap());
        let address = lines.next_after("listening on http://").parse().unwrap();
        Self {
            process,
            address,
            lines,
        }
    }

    /// Sends a request, such as `GET /stats`, without waiting for the answer.
    pub fn send(&self, request: &str, body: &str) -> Pending {
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        let message = format!(
            "{request} HTTP/1.1\r\nhost: {}\r\nconnection: close\r\nx-request-id: test\r\n\
             content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
            self.address,
            body.len(),
        );
        stream.write_all(message.as_bytes()).unwrap();
        Pending(stream)
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send(&format!("GET {path}"), "").answer()
    }

    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.get(path).with_status(200)).unwrap()
    }

    #[track_caller]
    pub fn wait_for_stat(&self, name: &str, value: u64) {
        wait_until(&format!("{name} is {value}"), || {
            self.json("/stats")[name] == value
        });
    }

    #[cfg(unix)]
    pub fn signal(&self, name: &str) {
        let mut shell = std::process::Command::new("sh");
        shell.args([
            "-c",
            r#"kill -s "$0" "$1""#,
            name,
            &self.process.0.id().to_string(),
        ]);
        crate::launch::run(&mut shell).with_code(0);
    }
}

/// What the service prints, read on another thread so that waiting for it has a deadline.
pub struct Lines(Receiver<String>);

impl Lines {
    fn of(pipe: impl Read + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel();
        let mut lines = BufReader::new(pipe).lines().map_while(Result::ok);
        thread::spawn(move || lines.try_for_each(|line| sender.send(line)));
        Self(receiver)
    }

    /// The rest of the next line, which must start with `prefix`.
    #[track_caller]
    pub fn next_after(&self, prefix: &str) -> String {
        let line = self.0.recv_timeout(DEADLINE).expect(prefix);
        line.strip_prefix(prefix).expect(&line).to_owned()
    }
}

/// A request in progress. Dropping it hangs up.
pub struct Pending(TcpStream);

impl Pending {
    /// Hangs up, and waits until the service has noticed and closed its own end.
    pub fn hang_up(mut self) {
        self.0.shutdown(Shutdown::Write).unwrap();
        assert_eq!(self.0.read(&mut [0]).unwrap(), 0, "an answer came");
    }

    pub fn answer(mut self) -> Answer {
        let mut response = String::new();
        self.0.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").expect("an HTTP response");
        Answer {
            head: head.to_owned(),
            body: body.to_owned(),
        }
    }
}

pub struct Answer {
    pub head: String,
    body: String,
}

impl Answer {
    /// Checks the status, and gives the body.
    #[track_caller]
    pub fn with_status(self, status: u16) -> String {
        let Self { head, body } = self;
        assert!(
            head.starts_with(&format!("HTTP/1.1 {status} ")),
            "{head}\n{body}"
        );
        body
    }
}
