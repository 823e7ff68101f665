# An OpenTelemetry Collector, 0.148 or later, that forwards profiles to Pyroscope, 1.20 or later:
#   otelcol --feature-gates=service.profilesSupport --config=collector.yaml
receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:LISTEN_ADDRESS:-0.0.0.0:4318}

exporters:
  otlp_http/pyroscope:
    endpoint: ${env:PYROSCOPE_URL:-http://pyroscope:4040}
    # Pyroscope takes no zstd.
    compression: gzip

service:
  pipelines:
    # The batch processor does not take profiles.
    profiles:
      receivers: [otlp]
      exporters: [otlp_http/pyroscope]
