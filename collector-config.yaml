# A span with 10,000 chunk events is about 2 MB, so every limit here counts bytes, not spans.
# Keep them in this order: a request (20 MiB) < a batch (24 MiB) < what Jaeger takes (32 MiB, stack/jaeger.yaml).
# A span larger than a batch is dropped, and so is a batch larger than Jaeger's limit.

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: 0.0.0.0:4317
        max_recv_msg_size_mib: 20
      http:
        endpoint: 0.0.0.0:4318
        max_request_body_size: 20971520 # 20 MiB

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 1536
    spike_limit_mib: 384

exporters:
  otlp_http/jaeger:
    endpoint: http://jaeger:4318
    retry_on_failure: &retry
      initial_interval: 1s
      max_interval: 5s
      max_elapsed_time: 0s # never give up: the queue's size is the bound
    sending_queue:
      storage: file_storage
      sizer: bytes
      queue_size: 1073741824 # 1 GiB
      # Batching behind the disk queue, unlike the batch processor, holds nothing only in memory.
      batch:
        sizer: bytes
        flush_timeout: 200ms
        min_size: 1048576 # 1 MiB
        max_size: 25165824 # 24 MiB

  # Pushed, not scraped: samples keep their own times and outlive the process that sent them.
  otlp_http/prometheus:
    endpoint: http://prometheus:9090/api/v1/otlp
    retry_on_failure: *retry
    sending_queue:
      storage: file_storage
      sizer: bytes
      queue_size: 268435456 # 256 MiB
      num_consumers: 1 # keeps each series in order

extensions:
  health_check:
    endpoint: 0.0.0.0:13133
  file_storage:
    directory: ${env:QUEUE_DIR:-/var/lib/otelcol}
    # Gives the disk space back once a backlog has drained.
    compaction:
      directory: ${env:QUEUE_DIR:-/var/lib/otelcol}
      on_rebound: true
      cleanup_on_start: true

service:
  extensions: [health_check, file_storage]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http/jaeger]
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http/prometheus]
