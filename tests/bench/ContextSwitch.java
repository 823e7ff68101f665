import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.TraceFlags;
import io.opentelemetry.api.trace.TraceState;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.ContextStorage;
import io.opentelemetry.context.Scope;
import io.opentelemetry.sdk.trace.IdGenerator;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;

/**
 * Opens and closes scopes within a span, so that every switch is from one span to another, of another trace. Batches
 * alternate between OpenTelemetry's own storage and the jar's around it. The argument is the number of batches.
 */
public final class ContextSwitch {
    private static final int SWITCHES = 200_000;
    private static final Context[] CONTEXTS = new Context[1024];
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

    // As in an application, the scope outlives the call that opens it.
    private static Scope open;

    private ContextSwitch() {}

    private static void bare() {
        for (int i = 0; i < SWITCHES / 2; i++) {
            open = ContextStorage.defaultStorage().attach(CONTEXTS[i % CONTEXTS.length]);
            open.close();
        }
    }

    private static void linked() {
        for (int i = 0; i < SWITCHES / 2; i++) {
            open = CONTEXTS[i % CONTEXTS.length].makeCurrent();
            open.close();
        }
    }

    /** A virtual thread has no clock of its own, and its carrier runs nothing else here. */
    private static long cpuTime() {
        return Arrays.stream(THREADS.getAllThreadIds()).map(THREADS::getThreadCpuTime).sum();
    }

    private static double nanosPerSwitch(Runnable batch) {
        long start = cpuTime();
        batch.run();
        return (double) (cpuTime() - start) / SWITCHES;
    }

    /** The first half warms up. */
    private static double median(double[] times) {
        Arrays.sort(times, times.length / 2, times.length);
        return times[times.length * 3 / 4];
    }

    private static void measure(String thread, int batches) {
        double[] bare = new double[batches];
        double[] linked = new double[batches];
        Scope outer = randomContext().makeCurrent();
        for (int i = 0; i < batches; i++) {
            bare[i] = nanosPerSwitch(ContextSwitch::bare);
            linked[i] = nanosPerSwitch(ContextSwitch::linked);
        }
        outer.close();
        System.out.println(thread + ".bare=" + median(bare) + "\n" + thread + ".linked=" + median(linked));
    }

    private static Context randomContext() {
        IdGenerator ids = IdGenerator.random();
        return Context.root().with(Span.wrap(SpanContext.create(
                ids.generateTraceId(), ids.generateSpanId(), TraceFlags.getSampled(), TraceState.getDefault())));
    }

    public static void main(String[] args) throws InterruptedException {
        int batches = Integer.parseInt(args[0]);
        Arrays.setAll(CONTEXTS, i -> randomContext());
        measure("platform", batches);
        Thread.startVirtualThread(() -> measure("virtual", batches)).join();
    }
}
