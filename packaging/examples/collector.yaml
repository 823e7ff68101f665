# An OpenTelemetry Collector that forwards profiles to Pyroscope, 1.20 or later:
#   otelcol --feature-gates=service.profilesSupport --config=collector.yaml
# From 0.161 on, the Collector passes resource attributes on in a form that Pyroscope does not read. The service's name
# still arrives, on each sample. For labels such as the host and the pod, send to Pyroscope directly.
receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:LISTEN_ADDRESS:-0.0.0.0:4318}
      grpc:
        endpoint: ${env:GRPC_LISTEN_ADDRESS:-0.0.0.0:4317}

processors:
  # In that form, Pyroscope takes a number for a label without a name, and drops the whole profile.
  resource/pyroscope:
    attributes:
      - {key: process.pid, action: convert, converted_type: string}
      - {key: process.exit.code, action: convert, converted_type: string}

exporters:
  otlp_http/pyroscope:
    endpoint: ${env:PYROSCOPE_URL:-http://pyroscope:4040}
    # Pyroscope takes no zstd.
    compression: gzip

service:
  pipelines:
    # Do not batch profiles: Pyroscope may keep part of a request that it refuses, and a retry would count that twice.
    profiles:
      receivers: [otlp]
      processors: [resource/pyroscope]
      exporters: [otlp_http/pyroscope]
