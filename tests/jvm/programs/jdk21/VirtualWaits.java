import java.io.IOException;
import java.lang.reflect.Method;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * VirtualWaits SECONDS KIND=THREADS...: virtual threads that wait in those ways. It prints a period in which all of
 * them waited, and the nanoseconds that each kind spent in it.
 *
 * <p>The threads of a kind are spread over the JDK's root container, an executor and a pool, unless -Dplace puts them
 * elsewhere. None is woken: the JVM ends while they wait. The kind "brief" ends at once, and only makes the tables grow.
 */
public final class VirtualWaits {
    private static final long MARGIN_MILLIS = 200;
    private static final int DEPTH = Integer.getInteger("depth", 1);
    private static final ReentrantLock LOCK = new ReentrantLock();
    private static final CountDownLatch NEVER = new CountDownLatch(1);
    private static final CountDownLatch BRIEF = new CountDownLatch(1);
    private static final Semaphore ENDED = new Semaphore(0);
    private static final Object HELD = new Object();
    private static ServerSocket server;

    public static void main(String[] args) throws Exception {
        server = new ServerSocket(0, 1000, InetAddress.getLoopbackAddress());
        List<Executor> executors = switch (System.getProperty("place", "")) {
            case "root" -> List.of(Thread::startVirtualThread);
            case "own-executors" -> List.of(task -> Executors.newVirtualThreadPerTaskExecutor().execute(task));
            case "scopes" -> List.of(openScope(), inScopeOfItsOwn(Thread::startVirtualThread), inScopeOfItsOwn(openScope()));
            default -> List.of(
                    Thread::startVirtualThread,
                    Executors.newVirtualThreadPerTaskExecutor(),
                    Executors.newCachedThreadPool(Thread.ofVirtual().factory()));
        };
        Map<String, Integer> counts = new HashMap<>();
        LOCK.lock();
        synchronized (HELD) {
            for (String argument : List.of(args).subList(1, args.length)) {
                String kind = argument.split("=")[0];
                int count = Integer.parseInt(argument.split("=")[1]);
                CountDownLatch begun = new CountDownLatch(count);
                counts.put(kind, count);
                for (int i = 0; i < count; i++) {
                    executors.get(i % executors.size()).execute(() -> descend(DEPTH, () -> run(kind, begun)));
                    if (i % 2000 == 1999) {
                        awaitBacklog(begun, count - i);
                    }
                }
                begun.await();
                if (kind.equals("brief")) {
                    BRIEF.countDown();
                    ENDED.acquire(count);
                }
            }
            Thread.sleep(MARGIN_MILLIS);
            long since = System.currentTimeMillis();
            Thread.sleep((long) (Double.parseDouble(args[0]) * 1000));
            long until = System.currentTimeMillis();
            Thread.sleep(MARGIN_MILLIS);
            System.out.println("since=" + since + "\nuntil=" + until);
            counts.forEach((kind, count) -> System.out.println(kind + "=" + (until - since) * 1_000_000 * count));
            System.exit(0);
        }
    }

    /** By reflection, since StructuredTaskScope is a preview that differs by release. */
    private static Executor openScope() {
        try {
            Class<?> type = Class.forName("java.util.concurrent.StructuredTaskScope");
            Object scope = type.isInterface() ? type.getMethod("open").invoke(null) : type.getConstructor().newInstance();
            Method fork = type.getMethod("fork", Callable.class);
            return task -> {
                try {
                    fork.invoke(scope, Executors.callable(task));
                } catch (ReflectiveOperationException e) {
                    throw new IllegalStateException(e);
                }
            };
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    private static Executor inScopeOfItsOwn(Executor ofOwner) {
        return task -> ofOwner.execute(() -> {
            openScope().execute(task);
            while (true) {
                LockSupport.park();
            }
        });
    }

    private static void awaitBacklog(CountDownLatch begun, int unstarted) throws InterruptedException {
        while (begun.getCount() > unstarted + 2000) {
            Thread.sleep(1);
        }
    }

    private static void descend(int depth, Runnable task) {
        if (depth > 1) {
            descend(depth - 1, task);
        } else {
            task.run();
        }
    }

    private static void run(String kind, CountDownLatch begun) {
        try (Socket socket = kind.equals("reading") ? new Socket(server.getInetAddress(), server.getLocalPort()) : null) {
            begun.countDown();
            switch (kind) {
                case "brief" -> {
                    BRIEF.await();
                    ENDED.release();
                }
                case "sleeping" -> sleeping();
                case "latched" -> latched();
                case "locked" -> locked();
                case "reading" -> reading(socket);
                case "blocked" -> blocked();
                case "waiting" -> waiting();
                default -> throw new IllegalArgumentException(kind);
            }
        } catch (InterruptedException | IOException e) {
            throw new IllegalStateException(e);
        }
    }

    private static void sleeping() throws InterruptedException {
        Thread.sleep(3_600_000);
    }

    private static void latched() throws InterruptedException {
        NEVER.await();
    }

    private static void locked() {
        LOCK.lock();
    }

    private static int reading(Socket socket) throws IOException {
        return socket.getInputStream().read();
    }

    private static void blocked() {
        synchronized (HELD) {
            NEVER.countDown();
        }
    }

    private static void waiting() throws InterruptedException {
        Object own = new Object();
        synchronized (own) {
            own.wait();
        }
    }
}
