# A local back end: apps send OTLP to localhost:4318; Jaeger is at localhost:16686 and Grafana at localhost:3000.
# Nothing here asks for a login, so every port is bound to loopback.
name: streamscope

services:
  collector:
    image: ${STACK_COLLECTOR_IMAGE:-otel/opentelemetry-collector-contrib:0.164.0}
    # A new volume belongs to root, and the image (user 10001) has no shell to change that.
    # So run as root, with no capabilities and nothing else to write to.
    user: '0:0'
    cap_drop: [ALL]
    security_opt: ['no-new-privileges:true']
    read_only: true
    volumes:
      - ./collector-config.yaml:/etc/otelcol-contrib/config.yaml:ro
      - collector-queue:/var/lib/otelcol
    ports:
      - 127.0.0.1:${STACK_OTLP_GRPC_PORT:-4317}:4317
      - 127.0.0.1:${STACK_OTLP_HTTP_PORT:-4318}:4318
      - 127.0.0.1:${STACK_HEALTH_PORT:-13133}:13133

  jaeger:
    image: ${STACK_JAEGER_IMAGE:-jaegertracing/jaeger:2.12.0}
    command: [--config=/etc/jaeger/config.yaml]
    volumes:
      - ./stack/jaeger.yaml:/etc/jaeger/config.yaml:ro
    ports:
      - 127.0.0.1:${STACK_JAEGER_PORT:-16686}:16686

  prometheus:
    image: ${STACK_PROMETHEUS_IMAGE:-prom/prometheus:v3.16.0}
    command:
      - --config.file=/etc/prometheus/prometheus.yaml
      - --storage.tsdb.path=/prometheus
      - --web.enable-otlp-receiver
      # Writes a zero at each series' start time. Without it, rate() and increase() miss a process's
      # first export, which for a short script is its only one.
      - --enable-feature=created-timestamp-zero-ingestion
    volumes:
      - ./stack/prometheus:/etc/prometheus:ro
      - prometheus-data:/prometheus
    ports:
      - 127.0.0.1:${STACK_PROMETHEUS_PORT:-9090}:9090

  grafana:
    image: ${STACK_GRAFANA_IMAGE:-grafana/grafana:12.3.3}
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: 'true'
      # The lowest role that may use Explore, where traces open.
      GF_AUTH_ANONYMOUS_ORG_ROLE: Editor
      GF_AUTH_BASIC_ENABLED: 'false'
      GF_AUTH_DISABLE_LOGIN_FORM: 'true'
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/streamscope.json
      # Each of these would contact an outside service.
      GF_ANALYTICS_REPORTING_ENABLED: 'false'
      GF_ANALYTICS_CHECK_FOR_UPDATES: 'false'
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: 'false'
      GF_NEWS_NEWS_FEED_ENABLED: 'false'
      GF_PLUGINS_PLUGIN_ADMIN_ENABLED: 'false'
      GF_PLUGINS_PREINSTALL_DISABLED: 'true'
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: 'true'
      GF_SECURITY_DISABLE_GRAVATAR: 'true'
      GF_SNAPSHOTS_EXTERNAL_ENABLED: 'false'
    volumes:
      - ./stack/grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./stack/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./dashboards/json:/etc/grafana/dashboards:ro
    ports:
      - 127.0.0.1:${STACK_GRAFANA_PORT:-3000}:3000

volumes:
  collector-queue:
  prometheus-data:
