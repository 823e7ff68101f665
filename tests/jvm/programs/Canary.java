import java.io.IOException;

/**
 * Canary SECONDS: at a line on stdin, uses that much CPU time in Canary.checkout and a second in Canary.browse, in
 * turns. It then prints "done" and what it measured, and waits for the end of stdin.
 */
public final class Canary {
    private static final int TURNS = 20;

    public static void main(String[] args) throws IOException {
        long nanos = (long) (Double.parseDouble(args[0]) * 1e9);
        Thread.currentThread().setName("</script>\u001b[2J\u009b31m\u202e");
        Spin.hot(100_000_000);
        System.out.println("ready");
        System.in.read();
        long checkout = 0;
        for (int turn = 1; turn <= TURNS; turn++) {
            checkout += checkout(nanos * turn / TURNS - checkout);
            browse(1_000_000_000 / TURNS);
        }
        System.out.println("checkout=" + checkout + "\ndone");
        while (System.in.read() >= 0) {
            continue;
        }
    }

    private static long checkout(long nanos) {
        return Spin.hot(nanos);
    }

    private static void browse(long nanos) {
        Spin.hot(nanos);
    }
}
