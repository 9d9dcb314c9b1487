receivers:
  otlp:
    protocols:
      http:
        endpoint: 0.0.0.0:4318
        max_request_body_size: 33554432 # 32 MiB, above the Collector's largest batch

exporters:
  jaeger_storage_exporter:
    trace_storage: traces

extensions:
  jaeger_storage:
    backends:
      traces:
        # The newest traces, until Jaeger stops. The count is low because one long stream takes megabytes.
        memory:
          max_traces: 10000
  jaeger_query:
    enable_tracing: false # of Jaeger's own queries
    storage:
      traces: traces
    http:
      endpoint: 0.0.0.0:16686

service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    # No batch processor: the Collector takes a span off its disk only once Jaeger has stored it.
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
