import java.io.File;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;

/**
 * What starting, yielding and keeping a virtual thread cost the process. Arguments: how many batches of starts and of
 * yields are timed, and how many threads are kept. The heap must be of a fixed size, and touched.
 */
public class Plenty {
    static final int STARTS = 1000;
    static final int YIELDERS = 10;
    static final int YIELDS = 300;

    interface Batch {
        void run() throws InterruptedException;
    }

    public static void main(String[] args) throws Exception {
        int batches = Integer.parseInt(args[0]);
        int kept = Integer.parseInt(args[1]);
        // All is done from a virtual thread, so that no time goes into waking a carrier.
        Executors.newVirtualThreadPerTaskExecutor()
                .submit(() -> {
                    System.out.println("start=" + nanoseconds(batches, Plenty::start) / STARTS);
                    System.out.println("yield=" + nanoseconds(batches, Plenty::yieldOften) / (YIELDERS * YIELDS));
                    long before = memory();
                    park(kept);
                    System.out.println("keep=" + (double) (memory() - before) / kept);
                    return null;
                })
                .get();
    }

    /** Of the whole process's CPU, for one batch, after half as many to warm up. */
    static double nanoseconds(int batches, Batch batch) throws Exception {
        long before = 0;
        for (int i = -batches / 2; i < batches; i++) {
            if (i == 0) {
                before = cpu();
            }
            batch.run();
        }
        return (double) (cpu() - before) / batches;
    }

    /** The JDK's clock for the process counts in ticks of 10 ms. No thread may end between two readings of this. */
    static long cpu() throws Exception {
        long sum = 0;
        for (File task : new File("/proc/self/task").listFiles()) {
            sum += Long.parseLong(Files.readString(task.toPath().resolve("schedstat")).split(" ")[0]);
        }
        return sum;
    }

    static void start() throws InterruptedException {
        CountDownLatch done = new CountDownLatch(STARTS);
        for (int i = 0; i < STARTS; i++) {
            Thread.startVirtualThread(done::countDown);
        }
        done.await();
    }

    static void yieldOften() throws InterruptedException {
        CountDownLatch done = new CountDownLatch(YIELDERS);
        for (int i = 0; i < YIELDERS; i++) {
            Thread.startVirtualThread(() -> {
                for (int turn = 0; turn < YIELDS; turn++) {
                    Thread.yield();
                }
                done.countDown();
            });
        }
        done.await();
    }

    static void park(int threads) throws InterruptedException {
        CountDownLatch started = new CountDownLatch(threads);
        for (int i = 0; i < threads; i++) {
            Thread.startVirtualThread(() -> {
                started.countDown();
                while (true) {
                    LockSupport.park();
                }
            });
        }
        started.await();
    }

    /** Live objects plus resident bytes. The heap's share of the latter never changes. */
    static long memory() throws Exception {
        System.gc();
        long live = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
        String resident = Files.readString(Path.of("/proc/self/status")).split("VmRSS:\\s*")[1].split(" ")[0];
        return live + Long.parseLong(resident) * 1024;
    }
}
