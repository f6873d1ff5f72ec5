//! The checksum example, on any platform.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::launch::{Process, assert_contains, example, run};

trials![
    streams_a_file_longer_than_its_buffer,
    an_empty_folder_gives_only_stats,
    a_missing_folder_or_a_file_is_an_error,
    a_second_argument_gets_the_usage,
    a_closed_pipe_is_no_error,
];

/// The digest of a million `a`s, a standard test vector.
const MILLION_A: &str = "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0";

/// A temporary folder that holds these empty files.
pub fn tree(files: impl IntoIterator<Item: AsRef<Path>>) -> TempDir {
    let root = TempDir::new().unwrap();
    for file in files {
        let path = root.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "").unwrap();
    }
    root
}

pub fn checksum_in(folder: &TempDir) -> Command {
    let mut command = example("checksum");
    command.current_dir(folder);
    command
}

fn streams_a_file_longer_than_its_buffer() {
    let root = tree(["long"]);
    fs::write(root.path().join("long"), "a".repeat(1_000_000)).unwrap();
    let output = run(&mut checksum_in(&root)).with_code(0);
    assert_eq!(output.lines().len(), 1);
    assert_contains(output.lines()[0], &format!("{MILLION_A}  ."));
}

fn an_empty_folder_gives_only_stats() {
    let output = run(&mut checksum_in(&TempDir::new().unwrap())).with_code(0);
    assert_eq!(output.stdout, b"");
    assert_eq!(output.stderr.lines().count(), 1);
    assert_contains(&output.stderr, "completed");
}

fn a_missing_folder_or_a_file_is_an_error() {
    let root = tree(["file"]);
    for name in ["missing", "file", "two\nlines"] {
        let output = run(checksum_in(&root).arg(name)).with_code(1);
        assert_eq!(output.stdout, b"");
        assert_contains(&output.stderr, &format!("cannot read {name:?}: "));
    }
}

fn a_second_argument_gets_the_usage() {
    let output = run(checksum_in(&tree(["a/1", "b/2"])).args(["a", "b"])).with_code(2);
    assert_eq!(output.stdout, b"");
    assert_contains(&output.stderr, "usage: checksum [DIR]");
}

fn a_closed_pipe_is_no_error() {
    // More output than a pipe holds, so that a write fails whenever the reader leaves.
    let root = tree((0..500).map(|number| format!("{number:0>150}")));
    let mut process = Process::spawn(&mut checksum_in(&root));
    drop(process.0.stdout.take());
    let output = process.finish().with_code(0);
    assert_eq!(output.stderr.lines().count(), 1, "{}", output.stderr);
}
