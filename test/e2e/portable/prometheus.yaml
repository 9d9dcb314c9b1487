# It has no OTLP receiver, so it reads raw samples from the stack's Prometheus and evaluates queries itself.
remote_read:
  - url: http://prometheus:9090/api/v1/read
    read_recent: true

rule_files:
  - alerts.yaml
