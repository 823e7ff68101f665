import java.util.concurrent.atomic.AtomicLong;
import java.util.zip.Deflater;

/** Asks for safepoints while the thread "looper" is in a loop with no poll, and "deflater" is busy in native code. */
public final class CountedLoop {
    private static final AtomicLong ROUNDS = new AtomicLong();
    private static volatile long sink;

    private CountedLoop() {}

    public static void main(String[] args) throws InterruptedException {
        for (int i = 0; i < 20_000; i++) {
            sink = count(100);
        }
        start("deflater", CountedLoop::deflate);
        start("looper", () -> {
            ROUNDS.incrementAndGet();
            sink = count(150_000_000);
        });
        for (int i = 0; i < 3; i++) {
            for (long round = ROUNDS.get(); ROUNDS.get() == round; ) {
                Thread.sleep(1);
            }
            Thread.sleep(10);
            System.gc();
        }
    }

    static long count(int times) {
        long state = 1;
        for (int i = 0; i < times; i++) {
            state ^= state << 13;
            state ^= state >>> 7;
        }
        return state;
    }

    private static void deflate() {
        byte[] input = new byte[1 << 22];
        new java.util.Random(1).nextBytes(input);
        Deflater deflater = new Deflater(9);
        deflater.setInput(input);
        deflater.finish();
        deflater.deflate(new byte[input.length]);
        deflater.end();
    }

    private static void start(String name, Runnable work) {
        Thread thread = new Thread(() -> {
            while (true) {
                work.run();
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
    }
}
