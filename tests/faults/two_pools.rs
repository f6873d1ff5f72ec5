//! Pools that submit to each other.

use std::thread;

use millpond::{Pool, PoolHandle, RejectedKind, RejectionPolicy};

use crate::support::*;

/// Submits to `here` a task that checks where it runs, and then submits two to `there`.
fn volley(here: &PoolHandle, there: &PoolHandle, depth: u32, landed: &Counter) {
    let (own, other, landed) = (here.clone(), there.clone(), landed.clone());
    let task = move || {
        assert!(thread::current().name().unwrap().starts_with(own.name()));
        for _ in 0..2 * depth.min(1) {
            volley(&other, &own, depth - 1, &landed);
        }
        landed.bump();
    };
    here.execute(task).unwrap();
}

#[test]
fn tasks_land_in_the_pool_they_were_submitted_to() {
    watchdog(|| {
        let [left, right] =
            ["left", "right"].map(|name| Pool::builder().name(name).threads(2).build().unwrap());
        let landed = Counter::new();
        volley(&left, &right, 11, &landed);
        landed.await_at_least(4_095);
        left.wait_idle();
        right.wait_idle();
        // The even levels of the tree, and the odd ones.
        assert_eq!(
            (left.stats().completed, right.stats().completed),
            (1_365, 2_730)
        );
    });
}

#[test]
fn a_worker_waits_for_room_in_another_pool_instead_of_running_its_task() {
    watchdog(|| {
        let sender = Pool::new(1).unwrap();
        let (full, gate) = saturated(RejectionPolicy::Block);
        let target = full.handle();
        let threads = sender
            .submit(move || {
                (
                    thread::current().id(),
                    on_worker(&target, |_| thread::current().id()),
                )
            })
            .unwrap();
        assert!(!threads.wait_timeout(GLANCE));
        gate.open();
        let (submitted_on, ran_on) = threads.join().unwrap();
        assert_ne!(submitted_on, ran_on);
    });
}

#[test]
fn a_custom_policy_may_spill_into_another_pool_whose_own_policy_applies() {
    watchdog(|| {
        let (spare, _spare_gate) = saturated(RejectionPolicy::CallerRuns);
        let target = spare.handle();
        let (pool, _gate) = saturated(RejectionPolicy::custom(move |task, _| {
            target.execute(move || task.run()).unwrap();
            Ok(())
        }));
        assert_eq!(pool.submit(|| 7).unwrap().join().unwrap(), 7);
        assert_eq!(spare.stats().caller_ran, 1);
    });
}

#[test]
fn a_task_that_spilled_into_another_pool_is_counted_there_even_if_joined_at_home() {
    watchdog(|| {
        let spare = Pool::new(1).unwrap();
        let gate = occupy(&spare, 1);
        let target = spare.handle();
        let home = bounded(
            1,
            0,
            RejectionPolicy::custom(move |task, _| {
                target
                    .try_resubmit(task)
                    .map_err(|rejected| rejected.into_task())
            }),
        );
        let handle = home.handle();
        let threads = home
            .submit(move || {
                (
                    thread::current().id(),
                    on_worker(&handle, |_| thread::current().id()),
                )
            })
            .unwrap();
        assert!(
            !threads.wait_timeout(GLANCE),
            "the joiner ran a task of another pool"
        );
        gate.open();
        let (joined_on, ran_on) = threads.join().unwrap();
        assert_ne!(joined_on, ran_on);
        spare.wait_idle();
        assert_eq!((home.stats().completed, spare.stats().completed), (1, 2));
    });
}

#[test]
fn two_full_pools_that_wait_on_each_other_are_freed_by_a_shutdown() {
    watchdog(|| {
        let pools = [(); 2].map(|()| bounded(1, 0, RejectionPolicy::Block));
        let both_busy = Gate::new();
        let [first, second] = [0, 1].map(|index| {
            let (other, wait) = (pools[1 - index].handle(), both_busy.task());
            let task = move || {
                wait();
                other.execute(|| ()).map_err(|rejected| rejected.kind())
            };
            pools[index].submit(task).unwrap()
        });
        both_busy.open();
        stays("each waits for the other", || {
            !first.is_finished() && !second.is_finished()
        });
        pools[1].shutdown();
        assert_eq!(first.join().unwrap(), Err(RejectedKind::ShutDown));
        assert_eq!(second.join().unwrap(), Ok(()));
    });
}
