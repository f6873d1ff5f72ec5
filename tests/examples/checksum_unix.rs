//! The checksum example against Unix's paths, special files, permissions and limits.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::checksum::{checksum_in, tree};
use crate::launch::{assert_contains, example, example_through, run};

trials![
    prints_digests_sorted_by_path,
    escapes_names_as_sha256sum_does,
    #[cfg(target_os = "linux")]
    keeps_the_bytes_of_a_name_that_is_not_utf8,
    skips_links_fifos_and_sockets,
    reports_unreadable_paths_and_goes_on,
    #[cfg(target_os = "linux")]
    a_full_disk_is_an_error,
    walks_a_deep_and_wide_tree_with_few_descriptors,
];

/// The digest of no bytes.
const EMPTY: &str = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

fn prints_digests_sorted_by_path() {
    let root = tree([
        "top/b",
        "top/a/z",
        "top/a.txt",
        "top/B",
        "top/.hidden",
        "outside",
    ]);
    let output = run(checksum_in(&root).arg("top")).with_code(0);
    let expected = [".hidden", "B", "a.txt", "a/z", "b"].map(|name| format!("{EMPTY}  top/{name}"));
    assert_eq!(output.lines(), expected);
}

fn escapes_names_as_sha256sum_does() {
    let root = tree([" *é\t", "-", "back\\slash", "new\nline", "return\r"]);
    let output = run(&mut checksum_in(&root)).with_code(0);
    let expected = [
        format!("{EMPTY}  ./ *é\t"),
        format!("{EMPTY}  ./-"),
        format!(r"\{EMPTY}  ./back\\slash"),
        format!(r"\{EMPTY}  ./new\nline"),
        format!(r"\{EMPTY}  ./return\r"),
    ];
    assert_eq!(output.lines(), expected);
}

#[cfg(target_os = "linux")]
fn keeps_the_bytes_of_a_name_that_is_not_utf8() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let root = tree([OsStr::from_bytes(b"\xff/caf\xe9")]);
    let output = run(checksum_in(&root).arg(OsStr::from_bytes(b"\xff"))).with_code(0);
    assert_eq!(
        output.stdout,
        [EMPTY.as_bytes(), b"  \xff/caf\xe9\n"].concat()
    );
}

fn skips_links_fifos_and_sockets() {
    let root = tree(["file"]);
    let at = |name| root.path().join(name);
    symlink("file", at("link")).unwrap();
    symlink(".", at("loop")).unwrap();
    symlink("nowhere", at("dangling")).unwrap();
    run(Command::new("mkfifo").arg(at("fifo"))).with_code(0);
    let _socket = UnixListener::bind(at("socket")).unwrap();

    let output = run(&mut checksum_in(&root)).with_code(0);
    assert_eq!(output.lines(), [format!("{EMPTY}  ./file")]);
}

fn reports_unreadable_paths_and_goes_on() {
    const NOBODY: u32 = 65534;
    let root = tree(["closed/file", "secret", "visible"]);
    let set_mode = |name, mode| {
        fs::set_permissions(root.path().join(name), Permissions::from_mode(mode)).unwrap();
    };
    for (name, mode) in [
        (".", 0o755),
        ("visible", 0o644),
        ("closed", 0),
        ("secret", 0),
    ] {
        set_mode(name, mode);
    }

    let mut command = example("checksum");
    if root.path().metadata().unwrap().uid() == 0 {
        // Root reads everything. Another user may not reach the binary by its usual path.
        if cfg!(target_os = "linux") {
            command = example_through("/proc/self/exe", "checksum");
        }
        command.uid(NOBODY).gid(NOBODY);
    }
    let output = run(command.current_dir(&root));
    set_mode("closed", 0o700);

    let output = output.with_code(1);
    assert_eq!(output.lines(), [format!("{EMPTY}  ./visible")]);
    assert_contains(
        &output.stderr,
        r#"cannot read "./closed": Permission denied"#,
    );
    assert_contains(
        &output.stderr,
        r#"cannot read "./secret": Permission denied"#,
    );
}

#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    let output = run(checksum_in(&tree(["file"])).stdout(full)).with_code(1);
    assert_contains(&output.stderr, "cannot write the output: No space left");
}

fn walks_a_deep_and_wide_tree_with_few_descriptors() {
    // Wider than the queue, and deeper than the pool lets caller-run tasks nest.
    let wide = (0..1500).map(|number| format!("{number}"));
    let deep = (0..4).map(|branch| format!("deep{branch}/{}file", "d/".repeat(150)));
    let mut files = Vec::from_iter(wide.chain(deep));
    let root = tree(&files);

    let descriptors = 16 + std::thread::available_parallelism().unwrap().get();
    let mut shell = example_through("sh", "checksum");
    shell.args(["-c", r#"ulimit -n "$1" && exec "$0""#]);
    shell
        .arg(std::env::current_exe().unwrap())
        .arg(descriptors.to_string());
    let output = run(shell.current_dir(&root)).with_code(0);

    files.sort();
    let expected = Vec::from_iter(files.iter().map(|file| format!("{EMPTY}  ./{file}")));
    assert_eq!(output.lines(), expected);
}
