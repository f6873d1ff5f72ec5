//! What the operating system says of a pool's threads. Only Linux tells; elsewhere a thread that
//! has started reads as asleep.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fs, io, thread};

use super::Log;

/// What a thread factory is given to run.
pub type Run = Box<dyn FnOnce() + Send>;

/// The threads that one pool has started.
#[derive(Clone, Debug)]
pub struct ThreadWatch {
    /// Each thread fills in its own folder under `/proc` when it first runs.
    folders: Log<Arc<OnceLock<PathBuf>>>,
}

impl ThreadWatch {
    pub fn new() -> Self {
        Self {
            folders: Log::new(),
        }
    }

    /// A thread factory whose threads this watch sees.
    pub fn factory(
        &self,
    ) -> impl Fn(thread::Builder, Run) -> io::Result<thread::JoinHandle<()>> + use<> {
        let folders = self.folders.clone();
        move |builder, run| {
            let folder = Arc::new(OnceLock::new());
            folders.push(Arc::clone(&folder));
            builder.spawn(move || {
                folder.get_or_init(|| fs::canonicalize("/proc/thread-self").unwrap_or_default());
                run();
            })
        }
    }

    /// Whether every thread is blocked or gone. One that merely waits for a core is neither.
    pub fn all_asleep(&self) -> bool {
        let runnable = |folder: &Path| status(folder).contains("State:\tR");
        let folders = self.folders.events();
        folders
            .iter()
            .all(|folder| folder.get().is_some_and(|folder| !runnable(folder)))
    }

    /// How many times the living threads have left a core.
    pub fn context_switches(&self) -> u64 {
        let folders = self.folders.events();
        let text: String = folders
            .iter()
            .filter_map(|folder| folder.get())
            .map(|folder| status(folder))
            .collect();
        let counts = text
            .lines()
            .filter_map(|line| line.split_once("ctxt_switches:"));
        counts
            .map(|(_, count)| count.trim().parse::<u64>().unwrap())
            .sum()
    }
}

fn status(folder: &Path) -> String {
    fs::read_to_string(folder.join("status")).unwrap_or_default()
}
