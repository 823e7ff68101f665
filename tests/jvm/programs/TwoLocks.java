import java.util.concurrent.locks.ReentrantLock;

/** Two monitors of one class and two locks of another, each with its own holder and waiter. Prints how long each waited. */
public final class TwoLocks {
    private static void sleep(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    private static void under(Object lock, Runnable work) {
        if (lock instanceof ReentrantLock) {
            ((ReentrantLock) lock).lock();
            work.run();
            ((ReentrantLock) lock).unlock();
        } else {
            synchronized (lock) {
                work.run();
            }
        }
    }

    private static void contend(String name, Object lock, long millis) {
        Thread waiter = new Thread(() -> {
            long start = System.nanoTime();
            under(lock, () -> System.out.println(name + "=" + (System.nanoTime() - start)));
        }, name + " waiter");
        new Thread(() -> under(lock, () -> {
            waiter.start();
            sleep(millis);
        }), name + " holder").start();
    }

    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, (Runnable) () -> sleep(300))).join();
        }
        contend("short_monitor", new TwoLocks(), 1500);
        sleep(50);
        contend("long_monitor", new TwoLocks(), 3000);
        contend("short_lock", new ReentrantLock(), 1500);
        contend("long_lock", new ReentrantLock(), 3000);
    }
}
