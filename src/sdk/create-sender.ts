import { positiveVariable } from '../config/environment.ts';
import { INSTRUMENTS } from '../semconv/instruments.ts';
import { Labels } from '../semconv/labels.ts';
import { ExportLog } from './export/export-log.ts';
import type { SenderConfig } from './export/sender-protocol.ts';
import { Sender } from './export/sender.ts';
import type { MetricCounts } from './metrics/counts.ts';

const DEFAULT_MAX_QUEUED_SPANS = 65_536;

/** A sender with the limits that the standard variables ask for. The spans that it drops are counted in `counts`. */
export function createSender(targets: SenderConfig['targets'], counts: MetricCounts): Sender {
  const config = {
    targets,
    maxQueuedSpans: positiveVariable('OTEL_BSP_MAX_QUEUE_SIZE') ?? DEFAULT_MAX_QUEUED_SPANS,
    exportTimeoutMs: positiveVariable('OTEL_BSP_EXPORT_TIMEOUT') ?? 30_000,
  };
  const countDropped = (spans: number): void => counts.series(INSTRUMENTS.droppedSpans, Labels.NONE).record(spans);
  return new Sender(config, new ExportLog(targets, countDropped));
}
