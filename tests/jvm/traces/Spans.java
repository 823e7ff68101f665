import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.ContextStorage;
import io.opentelemetry.context.Scope;
import io.opentelemetry.sdk.trace.IdGenerator;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.export.SimpleSpanProcessor;
import io.opentelemetry.sdk.trace.export.SpanExporter;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.Scanner;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;

/**
 * Works in spans of the plain SDK. Each third of a span's ids is its number times a constant, work in a span is under
 * Spelled.run() with that number, and work in none is under outside(). The arguments name the scenarios.
 */
public final class Spans {
    private static final int NAPS = 3;
    private static final int WORKERS = 6;
    private static final AtomicInteger NUMBERS = new AtomicInteger(NAPS);
    private static final ThreadLocal<Integer> STARTING = new ThreadLocal<>();
    private static final Object MONITOR = new Object();
    private static final ReentrantLock LOCK = new ReentrantLock();
    private static final List<ThreadLocal<Object>> OTHER_LOCALS = new ArrayList<>();
    // With no processor, the SDK would make no ids.
    private static final Tracer TRACER = SdkTracerProvider.builder()
            .addSpanProcessor(SimpleSpanProcessor.create(SpanExporter.composite()))
            .setIdGenerator(new Ids())
            .build()
            .get("spans");

    private static final class Ids implements IdGenerator {
        @Override
        public String generateTraceId() {
            return hex(0x9e3779b97f4a7c15L) + hex(0xc2b2ae3d27d4eb4fL);
        }

        @Override
        public String generateSpanId() {
            return hex(0xd6e8feb86659fd93L);
        }

        private static String hex(long factor) {
            String digits = Long.toHexString(STARTING.get() * factor);
            return "0000000000000000".substring(digits.length()) + digits;
        }
    }

    private Spans() {}

    private static Span span(int number) {
        STARTING.set(number);
        return TRACER.spanBuilder("request").setNoParent().startSpan();
    }

    private static void inSpan(int number, Runnable work) {
        Scope scope = span(number).makeCurrent();
        work.run();
        scope.close();
    }

    private static void work() {
        Spelled.burn(20);
        Thread.yield();
        Spelled.burn(20);
    }

    private static void outside() {
        work();
    }

    private static void contend() {
        synchronized (MONITOR) {
            Spelled.sleep(1);
        }
        LOCK.lock();
        Spelled.sleep(1);
        LOCK.unlock();
    }

    /** A child, then its parent again; scopes closed out of order and twice, which changes nothing; then no span. */
    private static void request() {
        int parent = NUMBERS.incrementAndGet();
        int child = NUMBERS.incrementAndGet();
        Scope outer = span(parent).makeCurrent();
        Spelled.run(parent, Spans::work);
        Scope inner = span(child).makeCurrent();
        outer.close();
        Spelled.run(child, Spans::work);
        inner.close();
        inner.close();
        Spelled.run(parent, Spans::work);
        Scope none = Context.root().makeCurrent();
        outside();
        none.close();
        Spelled.run(parent, Spans::contend);
        outer.close();
        outside();
    }

    /** Most samples here land in the middle of a write. */
    private static void flicker() {
        Context first = Context.root().with(span(NUMBERS.incrementAndGet()));
        Context second = Context.root().with(span(NUMBERS.incrementAndGet()));
        Scope outer = first.makeCurrent();
        for (int i = 0; i < 5000; i++) {
            second.makeCurrent().close();
        }
        outer.close();
    }

    private static void abandon() {
        int number = NUMBERS.incrementAndGet();
        // They crowd the table in which a virtual thread's record is looked for.
        for (int i = number % 7; i < OTHER_LOCALS.size(); i += 1 + number % 5) {
            OTHER_LOCALS.get(i).set(OTHER_LOCALS);
        }
        span(number).makeCurrent();
        Spelled.run(number, Spans::work);
    }

    private static Thread start(boolean virtual, Runnable task) {
        if (!virtual) {
            Thread thread = new Thread(task);
            thread.start();
            return thread;
        }
        try {
            return (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    private static void join(Thread thread) {
        try {
            thread.join();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    private static void crowd(boolean virtual, int rounds) {
        ExecutorService pool = Executors.newSingleThreadExecutor();
        List<Thread> workers = new ArrayList<>();
        for (int i = 0; i < WORKERS; i++) {
            workers.add(start(virtual, () -> {
                for (int round = 0; round < rounds; round++) {
                    request();
                    flicker();
                    join(start(virtual, Spans::abandon));
                    join(start(virtual, Spans::outside));
                    int number = NUMBERS.incrementAndGet();
                    inSpan(number, () -> pool.execute(Context.current().wrap(() -> Spelled.run(number, Spans::work))));
                    pool.execute(Spans::outside);
                }
            }));
        }
        workers.forEach(Spans::join);
        pool.shutdown();
    }

    /** As a pool does that erases a thread's locals after a task, which here has left its scope open. */
    private static void erasing() {
        for (int round = 0; round < 600; round++) {
            abandon();
            try {
                Field locals = Thread.class.getDeclaredField("threadLocals");
                locals.setAccessible(true);
                locals.set(Thread.currentThread(), null);
            } catch (ReflectiveOperationException e) {
                throw new IllegalStateException(e);
            }
            OTHER_LOCALS.get(round % OTHER_LOCALS.size()).set(OTHER_LOCALS);
            outside();
        }
    }

    /** One stack throughout: in span 1, in span 2, in none, and in span 3. */
    private static void naps() {
        for (int number : new int[] {1, 2, 0, NAPS}) {
            Scope scope = (number == 0 ? Context.root() : Context.root().with(span(number))).makeCurrent();
            long start = System.nanoTime();
            nap();
            long length = System.nanoTime() - start;
            scope.close();
            System.out.println("nap" + number + "=" + length);
        }
    }

    private static void nap() {
        Spelled.sleep(300);
    }

    /** They are all in a span at once. */
    private static void multitude(int count) {
        CountDownLatch arrived = new CountDownLatch(count);
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int number = NUMBERS.incrementAndGet();
            threads.add(start(true, () -> inSpan(number, () -> {
                arrived.countDown();
                try {
                    arrived.await();
                } catch (InterruptedException e) {
                    throw new IllegalStateException(e);
                }
                Spelled.run(number, () -> Spelled.burn(2));
            })));
        }
        threads.forEach(Spans::join);
    }

    /** The scope is opened before the test has its turn. It is current again after that, and then closed. */
    private static void pause(Scanner input) {
        inSpan(NUMBERS.incrementAndGet(), () -> {
            System.out.println("paused");
            input.nextLine();
            inSpan(NUMBERS.incrementAndGet(), Spans::work);
        });
        for (int i = 0; i < 100; i++) {
            outside();
        }
    }

    public static void main(String[] scenarios) {
        Stream.generate(ThreadLocal::new).limit(100).forEach(OTHER_LOCALS::add);
        Scanner input = new Scanner(System.in);
        for (String scenario : scenarios) {
            String name = scenario.split("=")[0];
            int size = scenario.contains("=") ? Integer.parseInt(scenario.split("=")[1]) : 0;
            if (name.equals("platform") || name.equals("virtual")) {
                crowd(name.equals("virtual"), size);
            } else if (name.equals("erasing")) {
                join(start(false, Spans::erasing));
            } else if (name.equals("naps")) {
                naps();
            } else if (name.equals("multitude")) {
                multitude(size);
            } else if (name.equals("pause")) {
                pause(input);
            } else {
                throw new IllegalArgumentException(scenario);
            }
        }
        System.out.println("storage " + ContextStorage.get().getClass().getName());
        System.out.println("own_attaches=" + OwnStorage.ATTACHES.get());
    }
}
