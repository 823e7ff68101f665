package ringprof.otel;

import io.opentelemetry.context.ContextStorage;
import io.opentelemetry.javaagent.extension.AgentListener;
import io.opentelemetry.sdk.autoconfigure.AutoConfiguredOpenTelemetrySdk;

/** The way in for the OpenTelemetry Java agent, which makes its listeners before anything has used a context. */
public final class JavaAgentHook implements AgentListener {
    public JavaAgentHook() {
        ContextStorage.addWrapper(LinkingStorage::around);
    }

    /** By now it would be too late to wrap the storage. */
    @Override
    public void afterAgent(AutoConfiguredOpenTelemetrySdk sdk) {}
}
