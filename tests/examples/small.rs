//! The four short examples. They sleep, so these checks hold however their threads are scheduled.

use std::collections::BTreeSet;

use crate::launch::{Finished, assert_contains, example, run};

trials![
    email_gives_each_recipient_its_own_result,
    dispatch_closes_each_account_after_all_its_deposits,
    rejections_runs_or_records_every_job,
    monitor_times_each_job_and_shows_growth_and_shrinkage,
];

fn output_of(name: &str) -> Finished {
    let output = run(&mut example(name)).with_code(0);
    assert_eq!(output.stderr, "");
    output
}

/// The number after `prefix` on each line that has one, sorted.
fn numbers_after(prefix: &str, lines: &[&str]) -> Vec<usize> {
    let mut numbers: Vec<usize> = lines
        .iter()
        .filter_map(|line| line.split_once(prefix)?.1.split(' ').next()?.parse().ok())
        .collect();
    numbers.sort_unstable();
    numbers
}

fn email_gives_each_recipient_its_own_result() {
    let output = output_of("email");
    let mut lines = output.lines();
    assert_eq!(
        lines.remove(2),
        "support.example.com: not sent: the address has no @"
    );

    let senders = numbers_after(": sent by email-", &lines);
    assert_eq!((senders.len(), lines.len()), (5, 5), "{lines:?}");
    let threads = BTreeSet::from_iter(senders).len();
    assert!((2..=4).contains(&threads), "{lines:?}");
}

fn dispatch_closes_each_account_after_all_its_deposits() {
    let output = output_of("dispatch");
    let mut lines = output.lines();
    assert_eq!(lines.pop(), Some("all accounts are closed"));
    assert_eq!(numbers_after("account ", &lines), Vec::from_iter(0..20));
    assert_eq!(
        numbers_after("closed with ", &lines),
        [(1..=500).sum::<usize>(); 20]
    );
}

fn rejections_runs_or_records_every_job() {
    let output = output_of("rejections");
    let mut lines = output.lines();
    let summary = lines.pop().unwrap();
    let ran = numbers_after("ran job-", &lines);
    let refused = numbers_after("refused job-", &lines);

    assert_eq!(numbers_after("job-", &lines), Vec::from_iter(1..=100));
    assert_eq!(ran[..15], Vec::from_iter(1..=15), "5 threads and 10 places");
    assert_eq!(
        summary,
        format!("{} ran, {} refused", ran.len(), refused.len())
    );
    assert_eq!(ran.len() + refused.len(), 100);
}

fn monitor_times_each_job_and_shows_growth_and_shrinkage() {
    let output = output_of("monitor");
    let (jobs, reports): (Vec<_>, Vec<_>) = output
        .lines()
        .into_iter()
        .partition(|line| line.contains("job-"));

    assert_eq!(numbers_after("job-", &jobs), Vec::from_iter(1..=7));
    for job in jobs {
        let ran = job.split_once(" and ran for ").unwrap().1;
        assert!(
            humantime::parse_duration(ran).unwrap().as_millis() >= 50,
            "{job}"
        );
    }

    let mut sizes = reports.iter().map(|line| line.matches('#').count());
    assert!(sizes.any(|size| size == 5), "no growth: {reports:#?}");
    assert!(sizes.any(|size| size == 2), "no shrinkage: {reports:#?}");
    assert_contains(reports.last().unwrap(), "accepted=7 completed=7");
}
