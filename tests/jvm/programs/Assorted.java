import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;

/** Prints "ready", then does a little of all that can be recorded, some fifty times a second, until its input ends. */
public final class Assorted {
    private static final Object LOCK = new Object();
    private static final byte[][] KEPT = new byte[64][];

    public static void main(String[] args) throws IOException {
        for (int i = 0; i < 2; i++) {
            Thread worker = new Thread(Assorted::work);
            worker.setDaemon(true);
            worker.start();
        }
        Spin.hot(1);
        System.out.println("ready");
        while (System.in.read() >= 0) {
            continue;
        }
    }

    private static void work() {
        try (InputStream zeros = new FileInputStream("/dev/zero")) {
            for (int round = 0; ; round++) {
                synchronized (LOCK) {
                    step(zeros, round);
                    Thread.sleep(15);
                }
                Thread.sleep(1);
            }
        } catch (IOException | InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    private static void step(InputStream zeros, int round) throws IOException {
        byte[] bytes = new byte[64 << 10];
        KEPT[round % KEPT.length] = bytes;
        // A read of this size goes through malloc, and a new thread touches a new stack.
        zeros.read(bytes);
        new Thread(() -> Spin.hot(4_000_000)).start();
        if (round % 4 == 0) {
            System.gc();
        }
    }
}
