package io.opentelemetry.api.trace;

import io.opentelemetry.context.Context;

public interface Span {
    SpanContext getSpanContext();

    boolean isRecording();

    Span setAttribute(String key, String value);

    static Span fromContextOrNull(Context context) {
        throw new AssertionError();
    }
}
