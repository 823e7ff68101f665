# Adds traces, logs and metrics to collector.yaml, and forwards them to one OTLP/HTTP backend:
#   otelcol --feature-gates=service.profilesSupport --config=collector.yaml --config=collector-signals.yaml
exporters:
  otlp_http/signals:
    endpoint: ${env:SIGNALS_URL}

service:
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [otlp_http/signals]
    logs:
      receivers: [otlp]
      exporters: [otlp_http/signals]
    metrics:
      receivers: [otlp]
      exporters: [otlp_http/signals]
