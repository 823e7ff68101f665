package io.opentelemetry.api.trace;

public interface SpanContext {
    boolean isValid();

    boolean isRemote();

    String getTraceId();

    String getSpanId();

    TraceFlags getTraceFlags();
}
