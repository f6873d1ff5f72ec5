import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Phaser;
import java.util.concurrent.RecursiveAction;
import java.util.concurrent.locks.LockSupport;

/**
 * Two workloads of ../shared/workloads.rs on a warm ForkJoinPool. Prints nanoseconds a task.
 *
 * <p>Usage: {@code java ForkJoin.java flood WORKERS TASKS PRODUCERS} or {@code java ForkJoin.java
 * join WORKERS TASKS BATCH}.
 */
public class ForkJoin {
    /** Long enough for the compiler to finish and the heap to reach its size. */
    static final long WARM_UP_NANOS = 1_500_000_000L;
    static final long SAMPLE_NANOS = 300_000_000L;
    static final VarHandle MARK = MethodHandles.arrayElementVarHandle(boolean[].class);

    /** The pool's own task type, which spares it a wrapper and a boxed result. */
    static final class Tiny extends RecursiveAction {
        final boolean[] marks;
        final int index;
        int result = -1;

        Tiny(boolean[] marks, int index) {
            this.marks = marks;
            this.index = index;
        }

        @Override
        protected void compute() {
            MARK.setRelease(marks, index, true);
            result = index;
        }
    }

    interface Round {
        long nanos() throws InterruptedException;
    }

    public static void main(String[] args) throws InterruptedException {
        var pool = new ForkJoinPool(Integer.parseInt(args[1]));
        var marks = new boolean[Integer.parseInt(args[2])];
        int size = Integer.parseInt(args[3]);
        Round round = switch (args[0]) {
            case "flood" -> () -> flood(pool, marks, size);
            case "join" -> () -> submitAndJoin(pool, marks, size);
            default -> throw new IllegalArgumentException("no workload is named " + args[0]);
        };
        perTask(round, marks, WARM_UP_NANOS);
        System.out.println(perTask(round, marks, SAMPLE_NANOS));
    }

    static double perTask(Round round, boolean[] marks, long atLeast) throws InterruptedException {
        long elapsed = 0, done = 0;
        while (elapsed < atLeast) {
            elapsed += round.nanos();
            done += marks.length;
            for (boolean mark : marks) {
                if (!mark) throw new AssertionError("a task did not run");
            }
            Arrays.fill(marks, false);
        }
        return (double) elapsed / done;
    }

    static long flood(ForkJoinPool pool, boolean[] marks, int producers) throws InterruptedException {
        var ready = new Phaser(producers);
        var starts = new long[producers];
        var threads = new Thread[producers];
        for (int p = 0; p < producers; p++) {
            int producer = p, from = marks.length * p / producers, to = marks.length * (p + 1) / producers;
            threads[p] = new Thread(() -> {
                ready.arriveAndAwaitAdvance();
                starts[producer] = System.nanoTime();
                for (int i = from; i < to; i++) pool.execute(new Tiny(marks, i));
            });
            threads[p].start();
        }
        for (var thread : threads) thread.join();
        waitFor(marks);
        return System.nanoTime() - Arrays.stream(starts).min().orElseThrow();
    }

    static long submitAndJoin(ForkJoinPool pool, boolean[] marks, int batch) {
        var tasks = new Tiny[batch];
        long start = System.nanoTime();
        for (int first = 0; first < marks.length; first += batch) {
            for (int i = 0; i < batch; i++) pool.execute(tasks[i] = new Tiny(marks, first + i));
            for (int i = 0; i < batch; i++) {
                tasks[i].join();
                if (tasks[i].result != first + i) throw new AssertionError("a wrong result");
            }
        }
        return System.nanoTime() - start;
    }

    /** Waits as ../shared/marks.rs does. */
    static void waitFor(boolean[] marks) {
        int yields = 0;
        for (int i = 0; i < marks.length; i++) {
            while (!(boolean) MARK.getAcquire(marks, i)) {
                if (yields++ < 200) Thread.yield();
                else LockSupport.parkNanos(50_000);
            }
        }
    }
}
