package io.opentelemetry.sdk.trace;

public final class SdkTracerProviderBuilder {
    public SdkTracerProviderBuilder addSpanProcessor(SpanProcessor processor) {
        throw new AssertionError();
    }
}
