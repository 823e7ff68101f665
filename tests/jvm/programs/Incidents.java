import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;

/**
 * Steady work with one incident after another. Prints each phase's start and end in milliseconds since 1970, as
 * "NAME.since=" and "NAME.until=", then "done", and waits to be killed. It needs the serial collector, under which a
 * compiled counted loop has no safepoint. Each incident is a fixed amount of work, so a busy machine only stretches it.
 */
public final class Incidents {
    private static final Object LOCK = new Object();
    private static volatile Object kept;
    private static volatile long sink;

    private interface Job {
        void run() throws Exception;
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 50_000; i++) {
            sink = countWithoutSafepoint(100) + mix(100);
        }
        List<Object> live = new ArrayList<>();
        for (int i = 0; i < 1_000_000; i++) {
            live.add(new int[1]);
        }
        kept = live;
        System.gc();
        for (int i = 0; i < 2; i++) {
            start("steady", Incidents::serve);
        }
        Thread.sleep(300);

        phase("steady", 1, () -> Thread.sleep(2000));
        phase("calm", 1, () -> Thread.sleep(2000));
        phase("hot_code", 1, Incidents::newReport);
        phase("lock", 5, Incidents::queueForLock);
        phase("blocking", 3, Incidents::awaitSlowPeer);
        phase("safepoint", 1, Incidents::delaySafepoints);
        phase("gc", 1, Incidents::churn);
        System.out.println("done");
        System.in.read();
    }

    private static Thread start(String name, Job job) {
        Thread thread = new Thread(() -> {
            try {
                job.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    private static void phase(String name, int count, Job job) throws InterruptedException {
        long since = System.currentTimeMillis();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            threads.add(start(name + "\u001b[2J", job));
        }
        for (Thread thread : threads) {
            thread.join();
        }
        System.out.println(name + ".since=" + since + "\n" + name + ".until=" + System.currentTimeMillis());
    }

    private static void serve() throws InterruptedException {
        while (true) {
            sink = mix(500_000);
            Thread.sleep(20);
        }
    }

    private static long mix(long rounds) {
        long state = sink | 1;
        for (long i = 0; i < rounds; i++) {
            state = state * 31 + (state >>> 7);
        }
        return state;
    }

    private static void newReport() {
        for (int i = 0; i < 1000; i++) {
            sink = mix(1_000_000);
        }
    }

    private static void queueForLock() throws InterruptedException {
        for (int i = 0; i < 8; i++) {
            synchronized (LOCK) {
                Thread.sleep(40);
            }
            Thread.sleep(5);
        }
    }

    private static void awaitSlowPeer() throws IOException {
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                Socket socket = new Socket(server.getInetAddress(), server.getLocalPort())) {
            socket.setSoTimeout(1500);
            InputStream in = socket.getInputStream();
            sink = in.read();
        } catch (java.net.SocketTimeoutException expected) {
            sink = 0;
        }
    }

    private static long countWithoutSafepoint(int rounds) {
        long state = 1;
        for (int i = 0; i < rounds; i++) {
            state = state * 31 + (state >>> 7);
        }
        return state;
    }

    private static void delaySafepoints() throws InterruptedException {
        Thread counter = start("counter", () -> {
            for (int i = 0; i < 3; i++) {
                sink = countWithoutSafepoint(400_000_000);
            }
        });
        while (counter.isAlive()) {
            counter.join(20);
            Thread.getAllStackTraces();
        }
    }

    private static void churn() {
        Object[] recent = new Object[4];
        for (int i = 0; i < 200; i++) {
            recent[i % recent.length] = new byte[4 << 20];
        }
        sink = recent.length;
    }
}
