# For `promtool test rules`: what the portable queries count where no zero is written at a series' start.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a process's first export counts, for one window
    input_series:
      - { series: 'gen_ai_delivery_ended_total{gen_ai_delivery_outcome="buffered"}', values: _ _ 3x10 }
    promql_expr_test:
      - &holds
        expr: count by (alertname) (ALERTS)
        eval_time: 6m
        exp_samples: [{ labels: '{alertname="LlmResponsesBuffered"}', value: 1 }]
      - { <<: *holds, eval_time: 7m, exp_samples: [] }

  - name: a counter that restarts counts from zero
    input_series:
      - { series: 'gen_ai_delivery_ended_total{gen_ai_delivery_outcome="buffered"}', values: 50x9 3x5 }
    promql_expr_test:
      - { <<: *holds, eval_time: 9m, exp_samples: [] }
      - { <<: *holds, eval_time: 10m }

  - name: a series that comes back after a gap is not new
    input_series:
      - { series: 'gen_ai_delivery_ended_total{gen_ai_delivery_outcome="buffered"}', values: 50x5 _x20 50x5 }
    promql_expr_test:
      - { <<: *holds, eval_time: 28m, exp_samples: [] }
