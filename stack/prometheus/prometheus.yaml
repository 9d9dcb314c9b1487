# Nothing is scraped: the Collector pushes OTLP. service.name becomes `job`, and service.instance.id `instance`.
global:
  evaluation_interval: 30s

otlp:
  # The dashboards and alerts use these names, such as gen_ai_stream_ttft_seconds_bucket.
  translation_strategy: UnderscoreEscapingWithSuffixes
  # They select by service_name, which unlike `job` never has a namespace, and so is the name that Jaeger knows.
  promote_resource_attributes: [service.name]

storage:
  tsdb:
    # Takes the Collector's backlog after an outage, and samples from a host whose clock is behind.
    out_of_order_time_window: 2h

rule_files:
  - alerts.yaml
