package io.opentelemetry.sdk.autoconfigure;

public abstract class AutoConfiguredOpenTelemetrySdk {}
