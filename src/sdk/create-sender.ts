import { positiveVariable } from '../config/environment.ts';
import { INSTRUMENTS } from '../semconv/instruments.ts';
import { Labels } from '../semconv/labels.ts';
import { ExportLog } from './export/export-log.ts';
import type { Signal } from './export/otlp-target.ts';
import type { SenderConfig } from './export/sender-protocol.ts';
import { Sender } from './export/sender.ts';
import type { MetricCounts } from './metrics/counts.ts';

const DEFAULT_MAX_QUEUED_SPANS = 65_536;
/** OTLP's own default of 10 s would send a slow collector duplicates. */
const DEFAULT_TIMEOUT_MS = 30_000;

/** A sender with the limits that the standard variables ask for. The spans that it drops are counted in `counts`. */
export function createSender(targets: SenderConfig['targets'], counts: MetricCounts): Sender {
  const config = {
    targets,
    maxQueuedSpans: positiveVariable('OTEL_BSP_MAX_QUEUE_SIZE') ?? DEFAULT_MAX_QUEUED_SPANS,
    timeoutsMs: {
      traces: timeoutOf('traces', 'OTEL_BSP_EXPORT_TIMEOUT'),
      metrics: timeoutOf('metrics', 'OTEL_METRIC_EXPORT_TIMEOUT'),
      logs: timeoutOf('logs', 'OTEL_BLRP_EXPORT_TIMEOUT'),
    },
  };
  const countDropped = (spans: number): void => counts.series(INSTRUMENTS.droppedSpans, Labels.NONE).record(spans);
  return new Sender(config, new ExportLog(targets, countDropped));
}

/** The shorter of the OTLP exporter's timeout and the one in `processorVariable`, where set. */
function timeoutOf(signal: Signal, processorVariable: string): number {
  const exporterMs =
    positiveVariable(`OTEL_EXPORTER_OTLP_${signal.toUpperCase()}_TIMEOUT`) ??
    positiveVariable('OTEL_EXPORTER_OTLP_TIMEOUT');
  const given = [exporterMs, positiveVariable(processorVariable)].filter((ms) => ms !== undefined);
  return given.length > 0 ? Math.min(...given) : DEFAULT_TIMEOUT_MS;
}
