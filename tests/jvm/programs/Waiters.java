import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.Selector;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;

/**
 * Waiters LIBRARY SECONDS: keeps a thread in each kind of wait. For each it prints how long it was there, and as
 * NAME.wakes how often the kernel switched to it once it had settled.
 */
public final class Waiters {
    private static final Object HELD = new Object();
    private static final Map<String, Long> SINCE = new ConcurrentHashMap<>();
    private static final Map<String, String> TASKS = new ConcurrentHashMap<>();
    private static final List<Socket> QUEUED = new ArrayList<>();
    private static volatile long sink;

    private interface Wait {
        void run() throws Exception;
    }

    public static void main(String[] args) throws Exception {
        System.load(args[0]);
        InetSocketAddress full = listenerWithFullQueue();
        Map<String, Wait> waits = new LinkedHashMap<>();
        waits.put("select", Waiters::select);
        waits.put("accept", Waiters::accept);
        waits.put("connect", () -> connect(full));
        waits.put("nanosleep", Waiters::nanosleep);
        waits.put("sleep", Waiters::sleep);
        waits.put("await", Waiters::await);
        waits.put("park", Waiters::park);
        waits.put("enter", Waiters::enter);
        waits.put("run", Waiters::run);
        synchronized (HELD) {
            waits.forEach(Waiters::begin);
            Map<String, Long> before = settled(waits.size());
            Thread.sleep((long) (Double.parseDouble(args[1]) * 1000));
            StringBuilder report = new StringBuilder();
            for (String name : waits.keySet()) {
                report.append(name).append(".wakes=").append(switches(name) - before.get(name)).append('\n');
            }
            SINCE.forEach((name, since) -> report.append(name).append('=').append(System.nanoTime() - since).append('\n'));
            System.out.print(report);
            Runtime.getRuntime().halt(0);
        }
    }

    private static void begin(String name, Wait wait) {
        new Thread(() -> {
            try {
                TASKS.put(name, "/proc/" + Files.readSymbolicLink(Paths.get("/proc/thread-self")));
                SINCE.put(name, System.nanoTime());
                wait.run();
            } catch (Exception e) {
                e.printStackTrace();
            }
            System.err.println(name + " returned early");
            Runtime.getRuntime().halt(1);
        }, name).start();
    }

    /** Waits until the four that block in the kernel have gone to sleep there. */
    private static Map<String, Long> settled(int count) throws Exception {
        Map<String, Long> last = null;
        while (true) {
            Thread.sleep(100);
            if (SINCE.size() < count) {
                continue;
            }
            Map<String, Long> now = new LinkedHashMap<>();
            boolean still = last != null;
            for (String name : SINCE.keySet()) {
                now.put(name, switches(name));
                if (name.matches("select|accept|connect|nanosleep")) {
                    still = still && now.get(name).equals(last.get(name)) && status(name, "State").startsWith("S");
                }
            }
            if (still) {
                return now;
            }
            last = now;
        }
    }

    private static String status(String name, String key) throws IOException {
        return Files.readAllLines(Paths.get(TASKS.get(name), "status")).stream()
                .filter(line -> line.startsWith(key + ":"))
                .map(line -> line.substring(key.length() + 1).trim())
                .findFirst()
                .orElseThrow(IOException::new);
    }

    private static long switches(String name) throws IOException {
        return Long.parseLong(status(name, "voluntary_ctxt_switches"))
                + Long.parseLong(status(name, "nonvoluntary_ctxt_switches"));
    }

    private static ServerSocket listener;

    private static InetSocketAddress listenerWithFullQueue() throws IOException {
        listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        InetSocketAddress address = (InetSocketAddress) listener.getLocalSocketAddress();
        // Linux queues one more than the backlog.
        for (int i = 0; i < 2; i++) {
            QUEUED.add(new Socket(address.getAddress(), address.getPort()));
        }
        return address;
    }

    private static void select() throws IOException {
        Selector.open().select();
    }

    private static void accept() throws IOException {
        new ServerSocket(0, 1, InetAddress.getLoopbackAddress()).accept();
    }

    private static void connect(InetSocketAddress address) throws IOException {
        new Socket().connect(address, 100_000);
    }

    /** Returns if a signal interrupts it. */
    private static native void nanosleep();

    private static void sleep() throws InterruptedException {
        Thread.sleep(Long.MAX_VALUE);
    }

    private static void await() throws InterruptedException {
        Object lock = new Object();
        synchronized (lock) {
            lock.wait();
        }
    }

    private static void park() {
        while (true) {
            LockSupport.park();
        }
    }

    private static void enter() {
        synchronized (HELD) {
            sink++;
        }
    }

    private static void run() {
        while (true) {
            sink++;
        }
    }
}
