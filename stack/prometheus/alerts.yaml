# Generated from dashboards/src/alerts.ts by `npm run dashboards`.
groups:
  - name: streamscope
    rules:
      - alert: LlmFirstTokenSlow
        expr: |-
          (((sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_stream_ttft_seconds_count[5m] anchored)) - sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_stream_ttft_seconds_bucket{le=~"5([.]0)?"}[5m] anchored))) >= 3)
          / sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_stream_ttft_seconds_count[5m] anchored))
          > 0.05)
          unless ((sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (label_replace(sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_client_retries_total{http_response_status_code="429"}[5m] anchored)), "try", "resent", "", "") or label_replace(sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_client_operation_duration_seconds_count{http_response_status_code="429"}[5m] anchored)), "try", "last", "", "")) >= 3)
          / sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (label_replace(sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_client_retries_total[5m] anchored)), "try", "resent", "", "") or label_replace(sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_client_operation_duration_seconds_count[5m] anchored)), "try", "last", "", ""))
          > 0.1)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service_name }}, {{ $labels.gen_ai_provider_name }} {{ $labels.gen_ai_request_model }}: {{ $value | humanizePercentage }} of first tokens took over 5 s."
      - alert: LlmFirstTokenMissing
        expr: |-
          (((sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_stream_ended_total[5m] anchored)) - (sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_stream_max_stall_seconds_count[5m] anchored)) or 0 * sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_stream_ended_total[5m] anchored)))) - (sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_stream_ended_total{gen_ai_stream_bottleneck=~"event_loop|consumer", error_type=~"cancelled|timeout"}[5m] anchored)) or 0 * sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_stream_ended_total[5m] anchored)))) >= 3)
          / sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_stream_ended_total[5m] anchored))
          > 0.25
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.service_name }}, {{ $labels.gen_ai_provider_name }} {{ $labels.gen_ai_request_model }}: {{ $value | humanizePercentage }} of streams ended with no output."
      - alert: LlmStreamsStalling
        expr: |-
          ((sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_stream_max_stall_seconds_count[5m] anchored)) - sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_stream_max_stall_seconds_bucket{le=~"5([.]0)?"}[5m] anchored))) >= 3)
          / sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_stream_max_stall_seconds_count[5m] anchored))
          > 0.05
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service_name }}, {{ $labels.gen_ai_provider_name }} {{ $labels.gen_ai_request_model }}: {{ $value | humanizePercentage }} of streams stalled for over 5 s."
      - alert: LlmCallsFailing
        expr: |-
          ((sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_client_operation_duration_seconds_count{error_type!~"|cancelled|truncated"}[5m] anchored)) - (sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_stream_ended_total{gen_ai_stream_bottleneck=~"event_loop|consumer", error_type=~"timeout"}[5m] anchored)) or 0 * sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_client_operation_duration_seconds_count[5m] anchored)))) >= 3)
          / sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_client_operation_duration_seconds_count[5m] anchored))
          > 0.05
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.service_name }}, {{ $labels.gen_ai_provider_name }} {{ $labels.gen_ai_request_model }}: {{ $value | humanizePercentage }} of calls failed."
      - alert: LlmStreamsTruncated
        expr: |-
          (sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_stream_ended_total{gen_ai_stream_end_reason="truncated"}[5m] anchored)) >= 3)
          / sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_stream_ended_total[5m] anchored))
          > 0.01
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.service_name }}, {{ $labels.gen_ai_provider_name }} {{ $labels.gen_ai_request_model }}: {{ $value | humanizePercentage }} of streams were cut short."
      - alert: LlmRateLimited
        expr: |-
          (sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (label_replace(sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_client_retries_total{http_response_status_code="429"}[5m] anchored)), "try", "resent", "", "") or label_replace(sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_client_operation_duration_seconds_count{http_response_status_code="429"}[5m] anchored)), "try", "last", "", "")) >= 3)
          / sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (label_replace(sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_client_retries_total[5m] anchored)), "try", "resent", "", "") or label_replace(sum by (service_name, gen_ai_provider_name, gen_ai_request_model) (increase(gen_ai_client_operation_duration_seconds_count[5m] anchored)), "try", "last", "", ""))
          > 0.1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service_name }}, {{ $labels.gen_ai_provider_name }} {{ $labels.gen_ai_request_model }}: {{ $value | humanizePercentage }} of tries met a rate limit."
      - alert: LlmStreamsHung
        expr: max by (service_name, gen_ai_provider_name, gen_ai_request_model) (last_over_time(gen_ai_stream_longest_silence_seconds[2m])) > 60
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service_name }}, {{ $labels.gen_ai_provider_name }} {{ $labels.gen_ai_request_model }}: an open stream has been silent for {{ $value | humanizeDuration }}."
      - alert: LlmResponsesBuffered
        expr: |-
          (sum by (service_name, http_route) (increase(gen_ai_delivery_ended_total{gen_ai_delivery_outcome=~"buffered"}[5m] anchored)) >= 3)
          / sum by (service_name, http_route) (increase(gen_ai_delivery_ended_total{gen_ai_delivery_outcome=~"buffered|streamed"}[5m] anchored))
          > 0.05
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service_name }}, {{ $labels.http_route }}: {{ $value | humanizePercentage }} of streamed responses were held back."
      - alert: LlmProcessBlocked
        expr: |-
          ((sum by (service_name, instance) (increase(gen_ai_stream_local_delay_seconds_count[5m] anchored)) - sum by (service_name, instance) (increase(gen_ai_stream_local_delay_seconds_bucket{le=~"1([.]0)?"}[5m] anchored))) >= 3)
          / sum by (service_name, instance) (increase(gen_ai_stream_local_delay_seconds_count[5m] anchored))
          > 0.05
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service_name }}, {{ $labels.instance }}: {{ $value | humanizePercentage }} of streams lost over 1 s to a busy process."
