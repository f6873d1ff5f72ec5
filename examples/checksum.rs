//! Prints the SHA-256 of every regular file under a folder, as `sha256sum` would.
//!
//! ```text
//! cargo run --release --example checksum -- [DIR]
//! ```
//!
//! Each folder is a task that submits a task for each of its entries. Links, FIFOs, sockets and
//! devices under DIR are skipped. An unreadable path is reported, and makes the exit status 1.

use std::fmt::Display;
use std::fs::{self, File, FileType};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc::{self, Sender};

use millpond::{Pool, PoolHandle, Queue, RejectionPolicy};
use sha2::{Digest, Sha256};

/// A path, with its digest in hex or the reason why it could not be read.
type Finding = (PathBuf, io::Result<String>);

pub fn main() -> anyhow::Result<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    let root = args.next().unwrap_or_else(|| ".".into());
    if root == "--help" || args.next().is_some() {
        report("usage: checksum [DIR]");
        return Ok(ExitCode::from(2));
    }

    // While the queue is full, a folder's task does the work itself instead of piling up more.
    let pool = Pool::builder()
        .name("checksum")
        .queue(Queue::bounded(1024))
        .rejection(RejectionPolicy::CallerRuns)
        .build()?;

    let (findings, inbox) = mpsc::channel();
    let walk = Walk {
        pool: pool.handle(),
        findings,
    };
    walk.submit(root.into(), Walk::folder);
    pool.wait_idle();

    let mut findings: Vec<Finding> = inbox.try_iter().collect();
    findings.sort_by(|(a, _), (b, _)| a.as_os_str().cmp(b.as_os_str()));

    let mut status = ExitCode::SUCCESS;
    let mut digests = Vec::new();
    for (path, digest) in findings {
        match digest {
            Ok(digest) => digests.push((path, digest)),
            Err(error) => {
                report(format_args!("cannot read {path:?}: {error}"));
                status = ExitCode::FAILURE;
            }
        }
    }
    match print(&digests) {
        // A reader such as `head` closes the pipe once it has seen enough.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            report(format_args!("cannot write the output: {error}"));
            status = ExitCode::FAILURE;
        }
        _ => {}
    }
    report(pool.stats());
    Ok(status)
}

/// What each task needs in order to submit more tasks and to hand in what it found.
#[derive(Clone)]
struct Walk {
    pool: PoolHandle,
    findings: Sender<Finding>,
}

impl Walk {
    fn submit(&self, path: PathBuf, visit: fn(&Walk, PathBuf)) {
        let (walk, task_path) = (self.clone(), path.clone());
        if let Err(rejected) = self.pool.execute(move || visit(&walk, task_path)) {
            self.record(path, Err(io::Error::other(rejected.to_string())));
        }
    }

    fn folder(&self, folder: PathBuf) {
        let entries = match list(&folder) {
            Ok(entries) => entries,
            Err(error) => return self.record(folder, Err(error)),
        };
        for (path, kind) in entries {
            match kind {
                Ok(kind) if kind.is_dir() => self.submit(path, Walk::folder),
                Ok(kind) if kind.is_file() => self.submit(path, Walk::file),
                Ok(_) => {}
                Err(error) => self.record(path, Err(error)),
            }
        }
    }

    fn file(&self, path: PathBuf) {
        let digest = sha256(&path);
        self.record(path, digest);
    }

    fn record(&self, path: PathBuf, digest: io::Result<String>) {
        self.findings
            .send((path, digest))
            .expect("the inbox outlives the walk");
    }
}

/// Reads a folder to its end and closes it, so that a thread holds one descriptor at any depth.
fn list(folder: &Path) -> io::Result<Vec<(PathBuf, io::Result<FileType>)>> {
    fs::read_dir(folder)?
        .map(|entry| entry.map(|entry| (entry.path(), entry.file_type())))
        .collect()
}

fn sha256(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 64 * 1024];
    loop {
        match file.read(&mut buffer) {
            Ok(0) => break,
            Ok(length) => hasher.update(&buffer[..length]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    let digest = hasher.finalize();
    Ok(digest.iter().map(|byte| format!("{byte:02x}")).collect())
}

fn print(digests: &[(PathBuf, String)]) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    for (path, digest) in digests {
        // Bytes, not text: a name need not be UTF-8.
        let name = path.as_os_str().as_encoded_bytes();
        let escaped = escape(name);
        // A leading backslash tells `sha256sum -c` that the name is escaped.
        let marker = if escaped == name { "" } else { "\\" };
        write!(out, "{marker}{digest}  ")?;
        out.write_all(&escaped)?;
        writeln!(out)?;
    }
    out.flush()
}

fn escape(name: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(name.len());
    for &byte in name {
        match byte {
            b'\\' => escaped.extend(br"\\"),
            b'\n' => escaped.extend(br"\n"),
            b'\r' => escaped.extend(br"\r"),
            _ => escaped.push(byte),
        }
    }
    escaped
}

/// Writes a line to stderr. `eprintln!` would panic under `2>&1 | head`.
fn report(message: impl Display) {
    let _ = writeln!(io::stderr(), "checksum: {message}");
}
