package io.opentelemetry.javaagent.extension;

import io.opentelemetry.sdk.autoconfigure.AutoConfiguredOpenTelemetrySdk;

public interface AgentListener {
    void afterAgent(AutoConfiguredOpenTelemetrySdk sdk);
}
