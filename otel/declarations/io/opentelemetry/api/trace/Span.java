package io.opentelemetry.api.trace;

import io.opentelemetry.context.Context;

public interface Span {
    SpanContext getSpanContext();

    static Span fromContextOrNull(Context context) {
        throw new AssertionError();
    }
}
