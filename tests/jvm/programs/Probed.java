import java.io.BufferedReader;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;

/**
 * Does things a known number of times. Its arguments are a library and then steps, such as "calls:4000"; further steps
 * are read from stdin. In each step, three quarters are done under often() and one quarter under seldom().
 */
public final class Probed {
    private interface Deed {
        void run(int times) throws IOException;
    }

    private static long plugin;
    static volatile long sink;

    private static native void call(int times, int work);

    private static native void use(int times);

    private static native void touch(int pages);

    private static native int nap(int times);

    private static native long switches(boolean voluntary);

    private static native void blockSignals(boolean blocked);

    private static native void takeSignal(boolean urgent);

    private static native long open(String path);

    private static native void close(long library);

    private static void often(Deed deed, int times) throws IOException {
        deed.run(times);
    }

    private static void seldom(Deed deed, int times) throws IOException {
        deed.run(times);
    }

    private static void share(Deed deed, int times, int atOnce) throws IOException {
        for (int i = 0; i < times; i += 4 * atOnce) {
            often(deed, 3 * atOnce);
            seldom(deed, atOnce);
        }
    }

    private static void read(FileInputStream zeros, int times) throws IOException {
        for (int i = 0; i < times; i++) {
            sink = zeros.read();
        }
    }

    private static void tellTime(int times) {
        for (int i = 0; i < times; i++) {
            sink = System.nanoTime();
        }
    }

    private static void inThreads(int threads) throws InterruptedException {
        for (int i = 0; i < threads; i++) {
            Thread thread = new Thread(() -> briefly());
            thread.start();
            thread.join();
        }
    }

    private static void briefly() {
        call(100, 0);
    }

    private static void naps(int times) {
        long voluntary = switches(true);
        long involuntary = switches(false);
        int interrupted = nap(times);
        voluntary = switches(true) - voluntary;
        involuntary = switches(false) - involuntary;
        System.out.println("interrupted=" + interrupted + "\nvoluntary=" + voluntary + "\ninvoluntary=" + involuntary);
    }

    /** The JVM finds the null by a SIGSEGV. */
    private static void fault(int[] none) {
        try {
            sink = none.length;
        } catch (NullPointerException expected) {
            sink = 0;
        }
    }

    private static void keepCalling(int milliseconds, int work) throws IOException {
        long end = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() + milliseconds * 1_000_000L;
        long calls = 0;
        for (; ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < end; calls += 400) {
            share(times -> call(times, work), 400, 1);
        }
        System.out.println("calls=" + calls);
    }

    private static void step(String step) throws IOException, InterruptedException {
        String[] words = step.split(":");
        int number = words.length > 1 && Character.isDigit(words[1].charAt(0)) ? Integer.parseInt(words[1]) : 0;
        switch (words[0]) {
            case "calls":
                share(times -> call(times, 0), number, 1);
                break;
            case "uses":
                share(Probed::use, number, 1);
                break;
            case "times":
                share(Probed::tellTime, number, 1);
                break;
            case "pages":
                share(Probed::touch, number, 250);
                break;
            case "reads":
                try (FileInputStream zeros = new FileInputStream("/dev/zero")) {
                    share(times -> read(zeros, times), number, 1);
                }
                break;
            case "threads":
                inThreads(number);
                break;
            case "naps":
                naps(number);
                break;
            case "keep":
                keepCalling(number, Integer.parseInt(words[2]));
                break;
            case "fault":
                fault(null);
                break;
            case "collect":
                System.gc();
                break;
            case "block":
                blockSignals(number != 0);
                break;
            case "take":
                takeSignal(words[1].equals("URG"));
                break;
            case "open":
                plugin = open(words[1]);
                break;
            case "close":
                close(plugin);
                break;
            default:
                throw new IllegalArgumentException(step);
        }
        System.out.println("done " + step);
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        System.load(args[0]);
        for (int i = 1; i < args.length; i++) {
            step(args[i]);
        }
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line; (line = input.readLine()) != null; ) {
            step(line);
        }
    }
}
