package io.opentelemetry.sdk.trace;

import io.opentelemetry.context.Context;

public interface SpanProcessor {
    boolean isStartRequired();

    void onStart(Context parent, ReadWriteSpan span);

    boolean isEndRequired();

    void onEnd(ReadableSpan span);
}
