//! The result cell, `JoinSet`, and the chunks that hold large closures.

use std::sync::Arc;
use std::task::Poll;

use millpond_loom::model::{advance, block_on, check, rest, thread, unexplored};
use millpond_loom::{JoinErrorKind, JoinHandle, JoinSet, Pool, Queue, RejectionPolicy, Task};

use crate::support::*;

/// A task and its handle, out of any pool, so that the cell can be explored deeply on its own.
fn loose<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> (Task, JoinHandle<T>) {
    let kept = Log::default();
    let keeper = kept.clone();
    let keep = RejectionPolicy::custom(move |task, _| {
        keeper.push(task);
        Ok(())
    });
    let (pool, release) = busy(threads(1, 1).queue(Queue::handoff()).rejection(keep));
    let handle = unexplored(|| pool.submit(body).unwrap());
    release_and_finish(pool, &release);
    (kept.take().remove(0), handle)
}

/// Starts a loose task on another thread. Its result counts its own drops.
fn running() -> (JoinHandle<BumpOnDrop>, Plain) {
    let drops = Plain::default();
    let result = BumpOnDrop(drops.clone());
    let (task, handle) = loose(|| result);
    thread::spawn(|| task.run());
    (handle, drops)
}

#[test]
fn completion_against_join() {
    check(3, || {
        let (handle, drops) = running();
        let result = handle.join().unwrap();
        assert_eq!(drops.get(), 0);
        drop(result);
        rest();
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_panic_against_join() {
    check(2, || {
        let (task, handle) = loose(|| std::panic::resume_unwind(Box::new(7)));
        thread::spawn(|| task.run());
        let payload = handle.join().unwrap_err().into_panic().unwrap();
        assert_eq!(payload.downcast_ref(), Some(&7));
    });
}

#[test]
fn completion_against_a_dropped_handle() {
    check(3, || {
        let (handle, drops) = running();
        drop(handle);
        rest();
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn completion_against_a_polled_handle_dropped() {
    let reached = check(3, || {
        let ((mut handle, drops), wakes) = (running(), Arc::<Wakes>::default());
        let was_ready = wakes.poll(&mut handle).is_ready();
        drop(handle);
        rest();
        assert_eq!((drops.get(), Arc::strong_count(&wakes)), (1, 1));
        (was_ready, wakes.count())
    });
    assert_reached(reached, [(true, 0), (false, 0), (false, 1)]);
}

#[test]
fn completion_against_a_replaced_waker() {
    let reached = check(3, || {
        let (mut handle, _) = running();
        let [old, new] = [(); 2].map(|()| Arc::<Wakes>::default());
        let is_ready = old.poll(&mut handle).is_ready() || new.poll(&mut handle).is_ready();
        rest();
        assert!(is_ready || matches!(new.poll(&mut handle), Poll::Ready(Ok(_))));
        (is_ready, old.count(), new.count())
    });
    assert_reached(reached, [(true, 0, 0), (true, 1, 0), (false, 0, 1)]);
}

#[test]
fn completion_against_two_watchers() {
    check(1, || {
        let handle = Arc::new(running().0);
        let shared = Arc::clone(&handle);
        let other = thread::spawn(move || shared.wait_timeout(KEEP_ALIVE));
        assert!(handle.wait_timeout(KEEP_ALIVE));
        assert!(other.join().unwrap());
    });
}

#[test]
fn completion_against_a_watchers_time_out() {
    let reached = check(1, || {
        let (handle, _) = running();
        thread::spawn(|| advance(KEEP_ALIVE));
        let is_done = handle.wait_timeout(KEEP_ALIVE);
        assert!(!is_done || handle.is_finished());
        handle.join().unwrap();
        is_done
    });
    assert_reached(reached, [false, true]);
}

#[test]
fn a_discarded_task_against_cancel() {
    let reached = check(3, || {
        let drops = Plain::default();
        let capture = BumpOnDrop(drops.clone());
        let (task, handle) = loose(|| drop(capture));
        thread::spawn(|| drop(task));
        let expected = [JoinErrorKind::Discarded, JoinErrorKind::Cancelled];
        let was_cancelled = handle.cancel();
        assert_eq!(
            handle.join().unwrap_err().kind(),
            expected[usize::from(was_cancelled)]
        );
        assert_eq!(drops.get(), 1);
        was_cancelled
    });
    assert_reached(reached, [false, true]);
}

#[test]
fn cancel_against_start() {
    let reached = check(2, || {
        let ((pool, release), drops) = (busy(threads(1, 1)), Plain::default());
        let capture = BumpOnDrop(drops.clone());
        let task = move || (drop(capture), millpond_loom::is_cancelled()).1;
        let handle = unexplored(|| pool.submit(task).unwrap());
        release.give();
        let was_cancelled = handle.cancel();
        let was_asked = handle.join().ok();
        assert_eq!(drops.get(), 1);
        rest();
        assert_eq!(pool.stats().cancelled, u64::from(was_cancelled));
        finish(pool);
        (was_cancelled, was_asked)
    });
    assert_reached(
        reached,
        [(true, None), (false, Some(false)), (false, Some(true))],
    );
}

#[test]
fn a_joiner_sees_the_counts_and_the_hook() {
    check(2, || {
        let hooked = Plain::default();
        let hook = hooked.task();
        let pool = warm(threads(1, 1).after_execute(move |_, _| hook()));
        assert_eq!(block_on(pool.submit(|| 7).unwrap()).unwrap(), 7);
        let stats = pool.stats();
        assert_eq!((stats.accepted, stats.completed, stats.active), (1, 1, 0));
        assert_eq!(hooked.get(), 1);
        finish(pool);
    });
}

#[test]
fn a_thief_against_an_inline_join() {
    let reached = check(2, || {
        let (pool, ran) = (warm(threads(2, 2)), Plain::default());
        let parent = ran.clone();
        let release = occupy_then(&pool, move |pool| {
            pool.submit(parent.task()).unwrap().join().unwrap();
            assert_eq!(parent.get(), 1);
        });
        release.give();
        rest();
        let stats = pool.stats();
        assert_eq!((ran.get(), stats.completed), (1, 2));
        finish(pool);
        stats.steals
    });
    assert_reached(reached, [0, 1]);
}

#[test]
fn shutdown_now_against_an_inline_join() {
    let reached = check(1, || {
        let (pool, ran) = (cold(threads(1, 1)), Plain::default());
        let (awaited, joined) = (Log::<JoinHandle<()>>::default(), Log::default());
        let joiner = (awaited.clone(), joined.clone());
        let release = occupy_then(&pool, move |_| {
            let outcome = joiner.0.take().remove(0).join();
            joiner
                .1
                .push(outcome.is_err_and(|no| no.kind() == JoinErrorKind::ShutDown));
        });
        unexplored(|| awaited.push(pool.submit(ran.task()).unwrap()));
        release.give();
        let returned = pool.shutdown_now().len();
        finish(pool);
        (ran.get(), returned, joined.take())
    });
    assert_reached(reached, [(1, 0, vec![false]), (0, 1, vec![true])]);
}

#[test]
fn a_kept_task_resubmitted_against_its_joiner_on_the_only_worker() {
    check(2, || {
        let (task, handle) = loose(|| 7);
        let pool = cold(threads(1, 1));
        let release = occupy_then(&pool, |pool| {
            assert_eq!(handle.join().unwrap(), 7);
            let stats = pool.stats();
            assert_eq!((stats.accepted, stats.queued, stats.completed), (2, 0, 1));
        });
        release.give();
        pool.try_resubmit(task).unwrap();
        finish(pool);
    });
}

#[test]
fn a_join_set_against_a_completion() {
    check(3, || {
        let (handle, drops) = running();
        let mut set = JoinSet::from_iter([handle]);
        drop(set.join_next().unwrap().unwrap());
        assert!(set.join_next().is_none());
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_join_set_against_two_completions() {
    let reached = check(2, || {
        let (pool, first) = busy(threads(1, 1));
        let mut set: JoinSet<_> = unexplored(|| {
            [1, 2]
                .map(|n| pool.submit(move || n).unwrap())
                .into_iter()
                .collect()
        });
        first.give();
        let order = [(); 2].map(|()| block_on(set.join_next_async()).unwrap().unwrap());
        finish(pool);
        order
    });
    assert_reached(reached, [[1, 2]]);
}

#[test]
fn a_join_set_on_a_worker_against_a_thief() {
    check(2, || {
        let (pool, ran) = (warm(threads(2, 2)), Plain::default());
        let parent = ran.clone();
        let release = occupy_then(&pool, move |pool| {
            let mut set = JoinSet::from_iter([pool.submit(parent.task()).unwrap()]);
            set.join_next().unwrap().unwrap();
            assert_eq!(parent.get(), 1);
        });
        release.give();
        finish(pool);
        assert_eq!(ran.get(), 1);
    });
}

#[test]
fn a_chunk_is_freed_by_whichever_thread_is_last() {
    check(3, || {
        let pool = Pool::new(1).unwrap();
        unexplored(|| pool.shutdown());
        let sums = Log::default();
        let carved = sums.clone();
        // Its thread ends, and gives up its own shares, while the two tasks run elsewhere.
        meanwhile(&pool, move |pool| {
            for n in [1, 2] {
                let (large, sums) = ([n; 16], carved.clone());
                let task = move || sums.push(large.iter().sum::<u64>());
                let task = pool.execute(task).unwrap_err().into_task();
                thread::spawn(|| task.run());
            }
        });
        rest();
        assert_eq!(sums.take().iter().sum::<u64>(), 48);
        finish(pool);
    });
}
