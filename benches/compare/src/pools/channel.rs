//! Workers that share one crossbeam channel.

use std::thread;

use crossbeam_channel::{Receiver, Sender};

use crate::shared::pools::{Job, Pool, Task, leak};

#[derive(Clone, Copy)]
pub enum WhenFull {
    Block,
    CallerRuns,
    DiscardOldest,
}

#[derive(Clone)]
pub struct Crossbeam {
    sender: Sender<Job>,
    /// A plain reference, so that a clone of the pool costs one count, as a `Sender`'s does.
    receiver: &'static Receiver<Job>,
    when_full: WhenFull,
}

impl Crossbeam {
    pub fn new(workers: usize) -> Self {
        Self::serve(workers, crossbeam_channel::unbounded(), WhenFull::Block)
    }

    pub fn bounded(workers: usize, room: usize, when_full: WhenFull) -> Self {
        Self::serve(workers, crossbeam_channel::bounded(room), when_full)
    }

    fn serve(workers: usize, channel: (Sender<Job>, Receiver<Job>), when_full: WhenFull) -> Self {
        let (sender, receiver) = (channel.0, leak(channel.1));
        for _ in 0..workers {
            thread::spawn(|| receiver.iter().for_each(|job| job()));
        }
        Self {
            sender,
            receiver,
            when_full,
        }
    }

    /// Looks before it allocates, so that a refusal is as cheap as it can be.
    pub fn try_execute(&self, task: impl Task) -> bool {
        !self.sender.is_full() && self.sender.try_send(Box::new(task)).is_ok()
    }
}

impl Pool for Crossbeam {
    const NAME: &str = "crossbeam";

    fn execute(&self, task: impl Task) -> impl Send {
        match self.when_full {
            WhenFull::Block => self.sender.send(Box::new(task)).expect("the workers live"),
            WhenFull::CallerRuns => {
                if let Err(full) = self.sender.try_send(Box::new(task)) {
                    full.into_inner()();
                }
            }
            WhenFull::DiscardOldest => {
                let mut job: Job = Box::new(task);
                while let Err(full) = self.sender.try_send(job) {
                    job = full.into_inner();
                    drop(self.receiver.try_recv());
                }
            }
        }
    }
}
