# One per host, beside the apps. Sends all spans of a trace to the same gateway, and metrics to Prometheus.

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
    limit_mib: 1024
    spike_limit_mib: 256

exporters:
  load_balancing:
    routing_key: traceID
    resolver:
      dns:
        # Must resolve to every gateway's own address, as a headless Kubernetes Service does.
        hostname: ${env:GATEWAY_HOST:-gateway}
        port: '4317'
    protocol:
      otlp:
        tls:
          insecure: true
        timeout: 15s
        # A queue per gateway, in memory. One queue ahead of the routing could be on disk, but while a
        # gateway was down it would resend each batch to all the others.
        sending_queue:
          sizer: bytes
          queue_size: 134217728 # 128 MiB
          batch:
            sizer: bytes
            flush_timeout: 200ms
            min_size: 1048576 # 1 MiB
            max_size: 25165824 # 24 MiB, below the gateway's limit

  otlp_http/prometheus:
    endpoint: ${env:PROMETHEUS_URL:-http://prometheus:9090}/api/v1/otlp
    retry_on_failure:
      initial_interval: 1s
      max_interval: 10s
      max_elapsed_time: 0s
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

service:
  extensions: [health_check, file_storage]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [load_balancing]
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http/prometheus]
