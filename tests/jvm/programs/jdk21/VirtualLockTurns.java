import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** VirtualLockTurns SECONDS THREADS: virtual threads take turns at a lock, and then one waits for it while pinned. */
public final class VirtualLockTurns {
    private static final ReentrantLock LOCK = new ReentrantLock();
    private static final LongAdder WAITED = new LongAdder();
    private static volatile long pinned;

    public static void main(String[] args) throws InterruptedException {
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        try (ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < Integer.parseInt(args[1]); i++) {
                executor.execute(() -> takeTurns(end));
            }
        }
        LOCK.lock();
        Thread thread = Thread.startVirtualThread(() -> pinned = Initialiser.WAIT);
        Thread.sleep(400);
        LOCK.unlock();
        thread.join();
        System.out.println("turns=" + WAITED.sum());
        System.out.println("pinned=" + pinned);
    }

    private static void takeTurns(long end) {
        while (System.nanoTime() < end) {
            WAITED.add(acquire());
            LockSupport.parkNanos(500_000);
            LOCK.unlock();
            LockSupport.parkNanos(10_000_000);
        }
    }

    private static long acquire() {
        long start = System.nanoTime();
        LOCK.lock();
        return System.nanoTime() - start;
    }

    /** A thread cannot unmount from within a class's initialiser. */
    private static final class Initialiser {
        static final long WAIT = acquire();
    }
}
