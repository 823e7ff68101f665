import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/** Embrace KIND [virtual]: threads that each hold one lock and want the next one's. It ends with a line on its input. */
public final class Embrace {
    private static final Object[] MONITORS = {new Object(), new Object()};
    private static final ReentrantLock[] LOCKS = {new ReentrantLock(), new ReentrantLock()};
    private static final CyclicBarrier BOTH = new CyclicBarrier(2);
    private static ThreadFactory factory = Thread::new;

    interface Step {
        void run() throws Exception;
    }

    private static void hold(Object lock, Step then) throws Exception {
        if (lock instanceof ReentrantLock) {
            ((ReentrantLock) lock).lockInterruptibly();
            try {
                then.run();
            } finally {
                ((ReentrantLock) lock).unlock();
            }
        } else {
            synchronized (lock) {
                then.run();
            }
        }
    }

    private static Thread start(String name, Step step) {
        Thread thread = factory.newThread(() -> {
            try {
                step.run();
            } catch (Exception interrupted) {
                return;
            }
        });
        thread.setName(name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    private static void want(Object lock) throws Exception {
        BOTH.await();
        hold(lock, () -> {});
    }

    private static void wantForAnHour(ReentrantLock lock) throws Exception {
        BOTH.await();
        lock.tryLock(1, TimeUnit.HOURS);
    }

    /** In a fixed order but with waits in every direction, as near to a deadlock as a sound program gets. */
    private static void contend(int seed) throws Exception {
        Object[] order = {MONITORS[0], LOCKS[0], MONITORS[1], LOCKS[1]};
        for (int i = seed; ; i++) {
            Object second = order[i % 3 + 1];
            long nap = i % 50 == 0 ? 1 : 0;
            hold(order[i / 3 % (i % 3 + 1)], () -> hold(second, () -> Thread.sleep(nap)));
            i %= 1 << 20;
        }
    }

    public static void main(String[] args) throws Exception {
        String kind = args[0];
        if (args.length > 1) {
            Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
            factory = (ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder);
        }
        Object left = kind.equals("locks") || kind.equals("timed") ? LOCKS[0] : MONITORS[0];
        Object right = kind.equals("monitors") ? MONITORS[1] : LOCKS[1];
        if (kind.equals("busy")) {
            for (int i = 0; i < 16; i++) {
                int seed = i;
                start("busy", () -> contend(seed));
            }
            System.in.read();
            return;
        }
        start("right", () -> hold(right, () -> want(left)));
        Thread first = start("left", () -> hold(left, () -> {
            if (kind.equals("timed")) {
                wantForAnHour(LOCKS[1]);
            } else {
                want(right);
            }
        }));
        Thread.sleep(100);
        start("bystander", () -> hold(right, () -> {}));
        System.in.read();
        first.interrupt();
        System.in.read();
    }
}
