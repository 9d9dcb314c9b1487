// What only an app with metrics of its own, or an exporter other than OTLP, needs.
export { PrometheusExporter } from '@opentelemetry/exporter-prometheus';
export { ConsoleMetricExporter, MeterProvider, PeriodicExportingMetricReader } from '@opentelemetry/sdk-metrics';
