# Any number of these, behind the agents. Keeps the streams that went wrong, and a share of the rest.

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: 0.0.0.0:4317
        max_recv_msg_size_mib: 32

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 4096
    spike_limit_mib: 1024

  tail_sampling:
    # A stream's span is sent when the stream ends, maybe minutes after the trace's first span.
    # So judge each span as it arrives, rather than the trace once on a timer.
    sampling_strategy: span-ingest
    # How long spans that matched nothing are held in case a later one does.
    decision_wait: ${env:HOLD:-10m}
    decision_wait_after_root_received: ${env:HOLD_AFTER_ROOT:-30s}
    num_traces: 100000
    # Remember only what was kept: a remembered drop would also drop a stream that fails later.
    decision_cache:
      sampled_cache_size: 1000000
    policies:
      # Not the status_code policy: a cancelled stream has the ERROR status too.
      - name: failed
        type: ottl_condition
        ottl_condition:
          error_mode: ignore
          span:
            - span.attributes["gen_ai.stream.termination"] == "error"
            - span.status.code == STATUS_CODE_ERROR and span.attributes["error.type"] != "cancelled"
      # OTTL compares integers and doubles alike, and these figures arrive as either.
      - name: slow
        type: ottl_condition
        ottl_condition:
          error_mode: ignore
          span:
            - span.attributes["gen_ai.stream.ttft_ms"] >= ${env:SLOW_TTFT_MS:-5000}
            - span.attributes["gen_ai.stream.max_stall_ms"] >= ${env:SLOW_STALL_MS:-3000}
            # Someone who gave up before the first token leaves no ttft_ms.
            - >-
              span.attributes["gen_ai.stream.ttft_ms"] == nil and span.attributes["gen_ai.stream.provider_wait_ms"] >=
              ${env:SLOW_TTFT_MS:-5000}
            # The app may keep its user waiting for a prompt provider. One body waits for its last token by design.
            - >-
              span.attributes["gen_ai.delivery.ttft_ms"] >= ${env:SLOW_TTFT_MS:-5000} and
              span.attributes["gen_ai.delivery.outcome"] != "whole"
      - name: buffered
        type: ottl_condition
        ottl_condition:
          error_mode: ignore
          span:
            - span.attributes["gen_ai.delivery.outcome"] == "buffered"
      - name: blocked
        type: ottl_condition
        ottl_condition:
          error_mode: ignore
          span:
            - span.attributes["gen_ai.stream.local_delay_ms"] >= ${env:BLOCKED_MS:-1000}
      # This span is sent while its stream is still open, and may be all that a hung stream ever sends.
      - name: hung
        type: ottl_condition
        ottl_condition:
          error_mode: ignore
          span:
            - span.name == "gen_ai.stream.stall"
      # A call whose last try met the limit has failed, and is kept for that.
      - name: rate-limited
        type: ottl_condition
        ottl_condition:
          error_mode: ignore
          spanevent:
            - spanevent.name == "gen_ai.retry" and spanevent.attributes["http.response.status_code"] == 429
      - name: baseline
        type: probabilistic
        probabilistic:
          sampling_percentage: ${env:BASELINE_PERCENT:-5}

exporters:
  otlp_http/jaeger:
    endpoint: ${env:JAEGER_URL:-http://jaeger:4318}
    retry_on_failure:
      initial_interval: 1s
      max_interval: 10s
      max_elapsed_time: 0s
    sending_queue:
      storage: file_storage
      sizer: bytes
      queue_size: 4294967296 # 4 GiB
      batch:
        sizer: bytes
        flush_timeout: 200ms
        min_size: 1048576 # 1 MiB
        max_size: 25165824 # 24 MiB; Jaeger's limit must be higher, as in stack/jaeger.yaml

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
      processors: [memory_limiter, tail_sampling]
      exporters: [otlp_http/jaeger]
