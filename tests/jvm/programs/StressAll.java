import java.io.IOException;
import java.io.InputStream;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.IntUnaryOperator;

/**
 * StressAll SCALE JOB_CLASS_FILE, with itself as the Java agent: does all that can trip a profiler until its input ends,
 * then prints how often it did each. SCALE multiplies the threads, the classes and the depth of random stacks.
 *
 * <p>Class JobN is always called through frames of zero() and one() that spell N, so a wrong name shows in its stack.
 */
public final class StressAll {
    private static final int BITS = 23;
    private static final Map<String, AtomicInteger> ROUNDS = new ConcurrentHashMap<>();
    private static final AtomicInteger JOBS = new AtomicInteger();
    private static final ThreadFactory VIRTUAL = virtualThreads();
    private static final Lock REDEFINING = new ReentrantLock(true);
    private static Instrumentation instrumentation;
    private static String template;
    private static int scale;
    private static volatile Object sink;

    private interface Activity {
        void once() throws Exception;
    }

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    public static void main(String[] args) throws IOException {
        scale = Integer.parseInt(args[0]);
        template = new String(Files.readAllBytes(Paths.get(args[1])), StandardCharsets.ISO_8859_1);
        Thread.setDefaultUncaughtExceptionHandler((thread, e) -> {
            e.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        for (int i = 0; i < 20 * scale; i++) {
            repeat("idlers", 2000, () -> branch(20, ThreadLocalRandom.current(), 1000));
        }
        repeat("classes", 1, StressAll::runNewClasses);
        repeat("redefinitions", 200, StressAll::redefineRunningClass);
        repeat("threads", 20, StressAll::runBriefThreads);
        if (VIRTUAL != null) {
            repeat("virtuals", 20, StressAll::runVirtualThreads);
        }
        repeat("stacks", 10, StressAll::runNewStack);
        repeat("overflows", 50, Steps::overflowStack);
        repeat("exceptions", 10, StressAll::throwAndAllocate);
        repeat("children", 250, StressAll::runChild);
        repeat("collections", 500, StressAll::collect);
        System.out.println("ready");
        while (System.in.read() >= 0) {
            ROUNDS.forEach((name, rounds) -> System.out.println(name + "=" + rounds));
            System.out.println("unloaded=" + ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
        }
    }

    private static void repeat(String name, long pauseMillis, Activity activity) {
        AtomicInteger rounds = ROUNDS.computeIfAbsent(name, unused -> new AtomicInteger());
        Thread thread = new Thread(null, () -> {
            try {
                while (true) {
                    activity.once();
                    rounds.incrementAndGet();
                    Thread.sleep(pauseMillis);
                }
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name, 512 * 1024);
        thread.setDaemon(true);
        thread.start();
    }

    /** Returns null before JDK 21. */
    private static ThreadFactory virtualThreads() {
        try {
            Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
            return (ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder);
        } catch (ReflectiveOperationException e) {
            return null;
        }
    }

    /** Their frames are frozen in a class that is redefined meanwhile, or that is unloaded soon after. */
    private static void runVirtualThreads() throws Exception {
        int number = JOBS.incrementAndGet();
        IntUnaryOperator job = newJob(number);
        ExecutorService pool = Executors.newCachedThreadPool(VIRTUAL);
        Lock lock = new ReentrantLock();
        Runnable task = () -> {
            spell(job, number, BITS);
            lock.lock();
            spell(job, number, BITS);
            lock.unlock();
        };
        for (int i = 0; i < 10 * scale; i++) {
            pool.execute(task);
            VIRTUAL.newThread(task).start();
        }
        if (number % 8 == 0) {
            redefine(job, number);
        }
        pool.shutdown();
        pool.awaitTermination(1, TimeUnit.DAYS);
    }

    private static void redefine(IntUnaryOperator job, int number) throws Exception {
        REDEFINING.lock();
        instrumentation.redefineClasses(new ClassDefinition(job.getClass(), jobBytes(number)));
        REDEFINING.unlock();
    }

    /** On JDK 17 and 21, ZGC unloads nothing in a cycle that meets a redefinition, and on a busy machine all do. */
    private static void collect() throws InterruptedException {
        REDEFINING.lock();
        System.gc();
        REDEFINING.unlock();
        Thread.sleep(500);
        System.gc();
    }

    private static byte[] jobBytes(int number) {
        return template.replace("0000000", String.format("%07d", number)).getBytes(StandardCharsets.ISO_8859_1);
    }

    private static IntUnaryOperator newJob(int number) throws ReflectiveOperationException {
        return (IntUnaryOperator) new Loader().define(jobBytes(number)).getConstructor().newInstance();
    }

    private static void runNewClasses() throws ReflectiveOperationException {
        for (int classes = 0; classes < scale; classes++) {
            int number = JOBS.incrementAndGet();
            IntUnaryOperator job = newJob(number);
            for (int i = 0; i < 200 / (scale * scale); i++) {
                spell(job, number, BITS);
            }
        }
    }

    /** Compiled code that is running is deoptimized, and its methods become obsolete. */
    private static void redefineRunningClass() throws Exception {
        int number = JOBS.incrementAndGet();
        IntUnaryOperator job = newJob(number);
        Thread runner = new Thread(() -> {
            while (!Thread.interrupted()) {
                spell(job, number, BITS);
            }
        });
        runner.setDaemon(true);
        runner.start();
        for (int i = 0; i < 3; i++) {
            Thread.sleep(20);
            redefine(job, number);
        }
        runner.interrupt();
        runner.join();
    }

    private static int spell(IntUnaryOperator job, int number, int bits) {
        if (bits == 0) {
            return job.applyAsInt(number);
        }
        return (number >> (bits - 1) & 1) == 0 ? zero(job, number, bits - 1) : one(job, number, bits - 1);
    }

    private static int zero(IntUnaryOperator job, int number, int bits) {
        return spell(job, number, bits);
    }

    private static int one(IntUnaryOperator job, int number, int bits) {
        return spell(job, number, bits);
    }

    private static void runBriefThreads() throws InterruptedException {
        Thread[] threads = new Thread[2 * scale];
        for (int i = 0; i < threads.length; i++) {
            threads[i] = new Thread(() -> branch(5, ThreadLocalRandom.current(), 20_000));
            threads[i].setDaemon(true);
            threads[i].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }

    private static void runNewStack() {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        branch(random.nextInt(150 * scale), random, 500_000);
    }

    /** Each level calls from one of two lines, so nearly every stack is new. */
    private static long branch(int depth, ThreadLocalRandom random, int work) {
        if (depth == 0) {
            return random.longs(work).sum();
        }
        if (random.nextBoolean()) {
            return branch(depth - 1, random, work) + 1;
        }
        return branch(depth - 1, random, work) - 1;
    }

    private static void throwAndAllocate() {
        for (int i = 0; i < 500; i++) {
            synchronized (ROUNDS) {
                try {
                    Object value = i % 50 == 0 ? null : new byte[i * 8];
                    sink = value.toString().replaceAll("[a-f]+", "-");
                } catch (NullPointerException expected) {
                    sink = expected;
                }
            }
        }
    }

    private static void runChild() throws IOException, InterruptedException {
        Process child = new ProcessBuilder("sh", "-c", "echo; exit 7").start();
        try (InputStream out = child.getInputStream()) {
            if (out.read() != '\n' || out.read() >= 0 || child.waitFor() != 7) {
                throw new IllegalStateException("a child was disturbed");
            }
        }
    }

    private static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    public static final class Job0000000 implements IntUnaryOperator {
        public Job0000000() {}

        @Override
        public int applyAsInt(int state) {
            int next = state;
            // Only virtual threads have no name.
            if (Thread.currentThread().getName().isEmpty()) {
                LockSupport.parkNanos(1_000_000);
            }
            for (int i = 0; i < 2000; i++) {
                next = step0000000(next);
            }
            return next;
        }

        int step0000000(int state) {
            return state * 31 + (state >>> 7);
        }
    }
}
