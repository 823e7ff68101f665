import java.io.IOException;

/**
 * Relay: spins under Relay.early until a line or the end comes on stdin, then for 0.3 s under Relay.last, then under
 * Relay.after until it is killed. It prints "ready", and the CPU nanoseconds of the first two as "early=N" and "last=N".
 */
public final class Relay {
    private static volatile boolean told;

    public static void main(String[] args) {
        Thread listener = new Thread(Relay::listen);
        listener.setDaemon(true);
        listener.start();
        Spin.hot(1);
        System.out.println("ready");
        System.out.println("early=" + early());
        System.out.println("last=" + last());
        after();
    }

    private static void listen() {
        try {
            System.in.read();
        } catch (IOException e) {
            e.printStackTrace();
        }
        told = true;
    }

    private static long early() {
        long used = 0;
        while (!told) {
            used += Spin.hot(20_000_000);
        }
        return used;
    }

    private static long last() {
        return Spin.hot(300_000_000);
    }

    private static void after() {
        Spin.hot(Long.MAX_VALUE);
    }
}
