package ringprof.otel;

import io.opentelemetry.sdk.autoconfigure.spi.AutoConfigurationCustomizer;
import io.opentelemetry.sdk.autoconfigure.spi.AutoConfigurationCustomizerProvider;

/** Adds Requests to a tracer that configures itself, as that of the OpenTelemetry Java agent does. */
public final class RequestsHook implements AutoConfigurationCustomizerProvider {
    @Override
    public void customize(AutoConfigurationCustomizer configuration) {
        configuration.addTracerProviderCustomizer((tracer, properties) -> tracer.addSpanProcessor(new Requests()));
    }
}
