import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * NativeLoading LIBRARY FIRST SECOND: loads, runs and unloads the two plugins in turn, until a line arrives on stdin
 * and then under NativeLoading.measured. Prints how often one took the other's address.
 *
 * <p>With a fourth argument, SECONDS, it does so for that long while other threads throw C++ exceptions and allocate,
 * and prints each thread's rounds.
 */
public final class NativeLoading {
    private static volatile boolean stopping;
    private static long lastAddress;
    private static int sameAddress;

    private static native long runPlugin(String path, long nanos);

    private static native void throwAndCatch();

    private static native void allocate();

    public static void main(String[] args) throws IOException, InterruptedException {
        System.load(args[0]);
        if (args.length > 3) {
            churn(args[1], args[2], Long.parseLong(args[3]));
            return;
        }
        while (System.in.available() == 0) {
            first(args[1]);
            second(args[2]);
        }
        measured(args[1], args[2]);
        System.out.println("sameAddress=" + sameAddress);
    }

    private static void measured(String first, String second) {
        sameAddress = 0;
        for (int i = 0; i < 5; i++) {
            first(first);
            second(second);
        }
    }

    private static void first(String path) {
        note(runPlugin(path, 100_000_000));
    }

    private static void second(String path) {
        note(runPlugin(path, 100_000_000));
    }

    private static void note(long address) {
        sameAddress += address >> 12 == lastAddress >> 12 ? 1 : 0;
        lastAddress = address;
    }

    private static void churn(String first, String second, long seconds) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        threads.add(repeat("first", () -> runPlugin(first, 100_000)));
        threads.add(repeat("second", () -> runPlugin(second, 100_000)));
        threads.add(repeat("throw", NativeLoading::throwAndCatch));
        threads.add(repeat("allocate", NativeLoading::allocate));
        Thread.sleep(seconds * 1000);
        stopping = true;
        for (Thread thread : threads) {
            thread.join();
        }
    }

    private static Thread repeat(String name, Runnable work) {
        Thread thread = new Thread(() -> {
            long rounds = 0;
            for (; !stopping; rounds++) {
                work.run();
            }
            System.out.println(name + "=" + rounds);
        }, name);
        thread.start();
        return thread;
    }
}
