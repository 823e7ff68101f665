import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.TraceFlags;
import io.opentelemetry.api.trace.TraceState;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.Scope;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import ringprof.otel.Requests;

/** Serves three kinds of request, and prints what it measured of them. A few checkouts are slow, for a reason of their own. */
public final class Checkouts {
    private static final Tracer TRACER =
            SdkTracerProvider.builder().addSpanProcessor(new Requests()).build().get("checkouts");
    private static final int PINGS = 200_000;
    private static final int CHECKOUTS = 100;
    private static final int ONE_OFFS = 1000;

    private Checkouts() {}

    /** As in a server, the span gets its name late. Returns how long it took. */
    private static long serve(String name, Runnable work) {
        long start = System.nanoTime();
        Span span = TRACER.spanBuilder("unrouted").startSpan();
        Scope scope = span.makeCurrent();
        work.run();
        span.updateName(name);
        scope.close();
        span.end();
        return System.nanoTime() - start;
    }

    private static void inChild(Runnable work) {
        Span span = TRACER.spanBuilder("child").startSpan();
        Scope scope = span.makeCurrent();
        work.run();
        scope.close();
        span.end();
    }

    private static long cpu() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }

    private static void price() {
        for (long end = cpu() + 20_000_000; cpu() < end; ) {
            Thread.holdsLock(TRACER);
        }
    }

    private static void pause(long milliseconds) {
        for (long end = System.nanoTime() + milliseconds * 1_000_000; System.nanoTime() < end; ) {
            LockSupport.parkNanos(end - System.nanoTime());
        }
    }

    private static void checkFraud() {
        pause(1500);
    }

    private static void checkout(boolean slow) {
        inChild(slow ? Checkouts::checkFraud : Checkouts::price);
    }

    /** Many requests of one trace, which has samples. */
    private static void fanOut() {
        Context caller = Context.root().with(Span.wrap(SpanContext.createFromRemoteParent(
                "000000000000000000000000000000ab", "00000000000000cd", TraceFlags.getSampled(), TraceState.getDefault())));
        for (int i = 0; i < PINGS / 4; i++) {
            Span span = TRACER.spanBuilder("PUT /batch").setParent(caller).startSpan();
            Scope scope = span.makeCurrent();
            if (i == 0) {
                price();
                price();
            }
            scope.close();
            span.end();
        }
    }

    public static void main(String[] args) throws InterruptedException {
        // The first request loads classes before its span is current.
        serve("GET /ping", () -> inChild(Checkouts::cpu));
        long[] times = new long[CHECKOUTS];
        List<Thread> threads = new ArrayList<>();
        threads.add(new Thread(() -> System.out.println("report=" + serve("GET /report", () -> pause(3000)))));
        threads.get(0).start();
        for (int i = 0; i < CHECKOUTS; i++) {
            int number = i;
            boolean slow = i % 20 == 0;
            Thread thread = new Thread(() -> times[number] = serve("POST /checkout", () -> checkout(slow)));
            threads.add(thread);
            thread.start();
            thread.join(slow ? 1 : 0);
        }
        for (int i = 1; i < PINGS; i++) {
            serve("GET /ping", () -> {});
        }
        for (Thread thread : threads) {
            thread.join();
        }
        for (String name : new String[] {"GET /pay?token=hunter2", "GET https://me:hunter2@host/", "SELECT 'hunter2'"}) {
            serve(name, () -> {});
        }
        fanOut();
        for (int i = 0; i < ONE_OFFS; i++) {
            serve("GET /item/" + i, () -> {});
        }
        Arrays.sort(times);
        System.out.println("mean=" + Arrays.stream(times).sum() / CHECKOUTS);
        System.out.println("median=" + times[CHECKOUTS / 2 - 1] + "\np99=" + times[CHECKOUTS - 2]);
    }
}
