package io.opentelemetry.api.trace;

public interface SpanContext {
    boolean isValid();

    String getTraceId();

    String getSpanId();

    TraceFlags getTraceFlags();
}
