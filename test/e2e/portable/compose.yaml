# Added to docker-compose.yml, whose directory the paths start from, to try the portable dashboard and rules.
services:
  # It has no `anchored`.
  old-prometheus:
    image: ${STACK_OLD_PROMETHEUS_IMAGE:-prom/prometheus:v2.34.0}
    command: [--config.file=/portable/prometheus.yaml, --storage.tsdb.path=/prometheus]
    volumes:
      - ./test/e2e/portable/prometheus.yaml:/portable/prometheus.yaml:ro
      - ./dashboards/portable/alerts.yaml:/portable/alerts.yaml:ro
    ports:
      - 127.0.0.1:${STACK_OLD_PROMETHEUS_PORT}:9090

  # For its promtool, which conda-forge's build of the old one lacks. The cases name the alerts.yaml beside them.
  prometheus:
    volumes:
      - ./dashboards/portable/alerts.yaml:/portable/alerts.yaml:ro
      - ./stack/prometheus/alerts.test.yaml:/portable/alerts.test.yaml:ro
      - ./test/e2e/portable/counting.test.yaml:/portable/counting.test.yaml:ro
