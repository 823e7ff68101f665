package ringprof.otel;

import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.context.Context;
import io.opentelemetry.sdk.trace.ReadWriteSpan;
import io.opentelemetry.sdk.trace.ReadableSpan;
import io.opentelemetry.sdk.trace.SpanProcessor;
import ringprof.agent.ThreadContext;

/**
 * Tells ringprof of each span that ends and has no parent in this JVM. Only then is its name final: a server learns the
 * route on the way. An application that builds its tracer itself adds one of these to it.
 */
public final class Requests implements SpanProcessor {
    private boolean agentLacksMethod;

    @Override
    public boolean isStartRequired() {
        return false;
    }

    @Override
    public void onStart(Context parent, ReadWriteSpan span) {}

    @Override
    public boolean isEndRequired() {
        return true;
    }

    @Override
    public void onEnd(ReadableSpan span) {
        if (agentLacksMethod || !Agent.isConnected()) {
            return;
        }
        try {
            SpanContext parent = span.getParentSpanContext();
            if (!parent.isValid() || parent.isRemote()) {
                SpanContext ids = span.getSpanContext();
                ThreadContext.own().endRequest(span.getName(), ids.getTraceId(), ids.getSpanId(), span.getLatencyNanos());
            }
        } catch (LinkageError older) {
            agentLacksMethod = true;
        } catch (RuntimeException | OutOfMemoryError | StackOverflowError failure) {
            // The application's span must end, whatever becomes of the count.
        }
    }
}
