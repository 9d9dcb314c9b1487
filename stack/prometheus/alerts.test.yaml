# For `promtool test rules`. Each series has one sample a minute, as an app exports them.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: slow first tokens fire once they have lasted, and resolve
    input_series:
      - series:
          gen_ai_stream_ttft_seconds_count{service_name="app", gen_ai_provider_name="openai", gen_ai_request_model="m"}
        values: 0+100x30
      - series:
          gen_ai_stream_ttft_seconds_bucket{service_name="app", gen_ai_provider_name="openai", gen_ai_request_model="m",
          le="5"}
        values: 0+94x15 1510+100x14
    alert_rule_test:
      - { eval_time: 5m, alertname: LlmFirstTokenSlow, exp_alerts: [] }
      - eval_time: 10m
        alertname: LlmFirstTokenSlow
        exp_alerts:
          - exp_labels: { severity: warning, service_name: app, gen_ai_provider_name: openai, gen_ai_request_model: m }
            exp_annotations: { summary: 'app, openai m: 6% of first tokens took over 5 s.' }
      - { eval_time: 22m, alertname: LlmFirstTokenSlow, exp_alerts: [] }

  - name: people who give up on a silent provider fire only the missing first token
    input_series:
      - { series: 'gen_ai_stream_ended_total{gen_ai_stream_end_reason="signal"}', values: 0+10x10 }
      - { series: 'gen_ai_client_operation_duration_seconds_count{error_type="cancelled"}', values: 0+10x10 }
    promql_expr_test:
      - &firing
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ labels: '{alertname="LlmFirstTokenMissing"}', value: 1 }]

  - name: stalls fire, summed over processes that are each below the floor
    input_series:
      - { series: 'gen_ai_stream_max_stall_seconds_count{instance="a"}', values: 0+5x10 }
      - { series: 'gen_ai_stream_max_stall_seconds_bucket{instance="a", le="5"}', values: 0+4.5x10 }
      - { series: 'gen_ai_stream_max_stall_seconds_count{instance="b"}', values: 0+5x10 }
      - { series: 'gen_ai_stream_max_stall_seconds_bucket{instance="b", le="5.0"}', values: 0+4.5x10 }
    promql_expr_test:
      - { <<: *firing, exp_samples: [{ labels: '{alertname="LlmStreamsStalling"}', value: 1 }] }

  - name: a failing model fires beside a busy healthy one
    input_series:
      - { series: 'gen_ai_client_operation_duration_seconds_count{gen_ai_request_model="busy"}', values: 0+9000x10 }
      - { series: 'gen_ai_client_operation_duration_seconds_count{gen_ai_request_model="m"}', values: 0+94x10 }
      - series:
          gen_ai_client_operation_duration_seconds_count{gen_ai_request_model="m", error_type="InternalServerError"}
        values: 0+6x10
    promql_expr_test:
      - { <<: *firing, exp_samples: [{ labels: '{alertname="LlmCallsFailing"}', value: 1 }] }

  - name: truncation fires its own alert only
    input_series:
      - { series: 'gen_ai_stream_ended_total{gen_ai_stream_end_reason="finished"}', values: 0+90x10 }
      - { series: 'gen_ai_stream_ended_total{gen_ai_stream_end_reason="truncated"}', values: 0+10x10 }
      - { series: 'gen_ai_client_operation_duration_seconds_count', values: 0+90x10 }
      - { series: 'gen_ai_client_operation_duration_seconds_count{error_type="truncated"}', values: 0+10x10 }
      - { series: 'gen_ai_stream_max_stall_seconds_count', values: 0+100x10 }
    promql_expr_test:
      - { <<: *firing, exp_samples: [{ labels: '{alertname="LlmStreamsTruncated"}', value: 1 }] }

  - name: a buffered route fires, however many answers it sends whole
    input_series:
      - { series: 'gen_ai_delivery_ended_total{http_route="/a", gen_ai_delivery_outcome="buffered"}', values: 0+6x10 }
      - { series: 'gen_ai_delivery_ended_total{http_route="/a", gen_ai_delivery_outcome="streamed"}', values: 0+94x10 }
      - { series: 'gen_ai_delivery_ended_total{http_route="/a", gen_ai_delivery_outcome="whole"}', values: 0+900x10 }
      - { series: 'gen_ai_delivery_ended_total{http_route="/b", gen_ai_delivery_outcome="streamed"}', values: 0+900x10 }
    promql_expr_test:
      - { <<: *firing, exp_samples: [{ labels: '{alertname="LlmResponsesBuffered"}', value: 1 }] }

  - name: a blocked process fires beside a busy healthy one, and its timeouts are not the provider's
    input_series:
      - { series: 'gen_ai_stream_local_delay_seconds_count{instance="a"}', values: 0+10x10 }
      - { series: 'gen_ai_stream_local_delay_seconds_bucket{instance="a", le="1"}', values: 0x10 }
      - { series: 'gen_ai_stream_local_delay_seconds_count{instance="b"}', values: 0+9000x10 }
      - { series: 'gen_ai_stream_local_delay_seconds_bucket{instance="b", le="1"}', values: 0+9000x10 }
      - { series: 'gen_ai_client_operation_duration_seconds_count{error_type="timeout"}', values: 0+5x10 }
      - { series: 'gen_ai_client_operation_duration_seconds_count{error_type="cancelled"}', values: 0+5x10 }
      - series: gen_ai_stream_ended_total{error_type="timeout", gen_ai_stream_bottleneck="event_loop"}
        values: 0+5x10
      - series: gen_ai_stream_ended_total{error_type="cancelled", gen_ai_stream_bottleneck="event_loop"}
        values: 0+5x10
    promql_expr_test:
      - { <<: *firing, exp_samples: [{ labels: '{alertname="LlmProcessBlocked"}', value: 1 }] }

  - name: a provider's own timeouts, and its errors in a busy process, are still its own
    input_series:
      - series: gen_ai_client_operation_duration_seconds_count{gen_ai_request_model="a", error_type="timeout"}
        values: 0+5x10
      - series:
          gen_ai_stream_ended_total{gen_ai_request_model="a", error_type="timeout", gen_ai_stream_bottleneck="provider"}
        values: 0+5x10
      - series: gen_ai_client_operation_duration_seconds_count{gen_ai_request_model="b", error_type="APIError"}
        values: 0+5x10
      - series:
          gen_ai_stream_ended_total{gen_ai_request_model="b", error_type="APIError",
          gen_ai_stream_bottleneck="event_loop"}
        values: 0+5x10
    promql_expr_test:
      - <<: *firing
        exp_samples:
          - { labels: '{alertname="LlmCallsFailing"}', value: 2 }
          - { labels: '{alertname="LlmFirstTokenMissing"}', value: 2 }

  - name: retried 429s fire their own alert, and not that of the first tokens which they delay
    input_series:
      - { series: 'gen_ai_client_retries_total{http_response_status_code="429"}', values: 0+12x10 }
      - { series: 'gen_ai_client_operation_duration_seconds_count', values: 0+100x10 }
      - { series: 'gen_ai_stream_ttft_seconds_count', values: 0+100x10 }
      - { series: 'gen_ai_stream_ttft_seconds_bucket{le="5"}', values: 0+88x10 }
    promql_expr_test:
      - { <<: *firing, exp_samples: [{ labels: '{alertname="LlmRateLimited"}', value: 1 }] }

  - name: a silence that goes on fires, and resolves when its process is killed
    input_series:
      - {
          series:
            'gen_ai_stream_longest_silence_seconds{service_name="app", gen_ai_provider_name="openai",
            gen_ai_request_model="m"}',
          values: 30+60x4,
        }
    alert_rule_test:
      - { eval_time: 2m, alertname: LlmStreamsHung, exp_alerts: [] }
      - eval_time: 3m
        alertname: LlmStreamsHung
        exp_alerts:
          - exp_labels: { severity: warning, service_name: app, gen_ai_provider_name: openai, gen_ai_request_model: m }
            exp_annotations: { summary: 'app, openai m: an open stream has been silent for 3m 30s.' }
      - { eval_time: 7m, alertname: LlmStreamsHung, exp_alerts: [] }

  - name: cancellations after the first token are quiet, however many
    input_series:
      - { series: 'gen_ai_stream_ended_total{gen_ai_stream_end_reason="consumer_closed"}', values: 0+100x10 }
      - { series: 'gen_ai_client_operation_duration_seconds_count{error_type="cancelled"}', values: 0+100x10 }
      - { series: 'gen_ai_stream_max_stall_seconds_count', values: 0+100x10 }
    promql_expr_test:
      - &never-fired { expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 20m, exp_samples: [] }

  - name: every share just below its limit is quiet
    input_series:
      - { series: 'gen_ai_stream_ended_total{gen_ai_stream_end_reason="finished"}', values: 0+991x20 }
      - { series: 'gen_ai_stream_ended_total{gen_ai_stream_end_reason="truncated"}', values: 0+9x20 }
      - { series: 'gen_ai_client_operation_duration_seconds_count', values: 0+951x20 }
      - { series: 'gen_ai_client_operation_duration_seconds_count{error_type="InternalServerError"}', values: 0+49x20 }
      - { series: 'gen_ai_stream_ttft_seconds_count', values: 0+760x20 }
      - { series: 'gen_ai_stream_ttft_seconds_bucket{le="5"}', values: 0+723x20 }
      - { series: 'gen_ai_stream_max_stall_seconds_count', values: 0+760x20 }
      - { series: 'gen_ai_stream_max_stall_seconds_bucket{le="5"}', values: 0+723x20 }
      - { series: 'gen_ai_stream_local_delay_seconds_count', values: 0+1000x20 }
      - { series: 'gen_ai_stream_local_delay_seconds_bucket{le="1"}', values: 0+951x20 }
      - { series: 'gen_ai_delivery_ended_total{gen_ai_delivery_outcome="streamed"}', values: 0+951x20 }
      - { series: 'gen_ai_delivery_ended_total{gen_ai_delivery_outcome="buffered"}', values: 0+49x20 }
      - { series: 'gen_ai_client_retries_total{http_response_status_code="429"}', values: 0+110x20 }
    promql_expr_test: [*never-fired]

  - name: a long think that ends is quiet
    input_series:
      - { series: 'gen_ai_stream_longest_silence_seconds', values: 0 59 119 0x17 }
    promql_expr_test: [*never-fired]

  - name: a failure now and then on an idle service is quiet
    input_series:
      - series: gen_ai_client_operation_duration_seconds_count{error_type="InternalServerError"}
        values: 0 1x2 2x2 3x2 4x2 5x2 6x2 7x2
    promql_expr_test: [*never-fired]

  - name: a burst within one export is quiet
    input_series:
      - { series: 'gen_ai_client_operation_duration_seconds_count', values: 0+100x20 }
      - {
          series: 'gen_ai_client_operation_duration_seconds_count{error_type="InternalServerError"}',
          values: 0x5 500x14,
        }
    promql_expr_test: [*never-fired]
