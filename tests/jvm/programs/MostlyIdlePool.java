import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReentrantLock;

/** Three workers wait for work, and one waits for a lock that main holds while it spins for the given seconds. */
public class MostlyIdlePool {
    static volatile long sink;

    static void spin(double seconds) {
        for (long end = System.nanoTime() + (long) (seconds * 1e9); System.nanoTime() < end; ) {
            for (int i = 0; i < 100_000; i++) {
                sink += i;
            }
        }
    }

    public static void main(String[] args) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(4);
        ReentrantLock lock = new ReentrantLock();
        lock.lock();
        pool.submit(lock::lock);
        for (int i = 0; i < 3; i++) {
            pool.submit(() -> {}).get();
        }
        while (!lock.hasQueuedThreads()) {
            Thread.yield();
        }
        spin(Double.parseDouble(args[0]));
        lock.unlock();
        pool.shutdown();
        while (!pool.isTerminated()) {
            Thread.sleep(1);
        }
    }
}
