// We emit no logs. This serves an app that does, and loads OTel's SDK for them when it first asks for a logger.
import { getLoggerProviderConfigFromEnv } from '#sdk-node/utils';
import { createNoopLogger, type LoggerProvider } from '@opentelemetry/api';
import type { Resource } from '@opentelemetry/resources';
import { withCleanOtelVariables } from '../config/environment.ts';
import { guarded } from '../support/log.ts';
import { BatchQueue } from './export/batch-queue.ts';
import type { Destinations } from './export/otlp-target.ts';
import { parcelling, type Post } from './export/parcels.ts';
import { serializerOf } from './export/serializers.ts';
import { batchingOf, type Pipeline } from './pipeline.ts';
import type * as Sdk from '@opentelemetry/sdk-logs';

export function logPipeline(
  { exporters, otlp: target }: Destinations,
  post: Post,
  isUrgent: () => boolean,
  resource: Resource,
): Pipeline & LoggerProvider {
  const queue =
    target &&
    new BatchQueue<Sdk.ReadableLogRecord>(
      batchingOf('OTEL_BLRP', isUrgent),
      parcelling('logs', target, serializerOf('logs', target), post),
    );
  let provider: Sdk.LoggerProvider | undefined;

  function startProvider(): Sdk.LoggerProvider {
    const sdk = require('./logs.lazy.ts') as typeof import('./logs.lazy.ts');
    const processors: Sdk.LogRecordProcessor[] = [];
    if (queue) processors.push(Object.assign(queue, { onEmit: (record: Sdk.ReadableLogRecord) => queue.add(record) }));
    if (exporters.includes('console'))
      processors.push(new sdk.SimpleLogRecordProcessor({ exporter: new sdk.ConsoleLogRecordExporter() }));
    return new sdk.LoggerProvider({ ...withCleanOtelVariables(getLoggerProviderConfigFromEnv), resource, processors });
  }

  return {
    getLogger: (...args) =>
      (provider ??= guarded('starting the logs SDK', startProvider))?.getLogger(...args) ?? createNoopLogger(),
    emptyNow: () => queue?.empty(),
    forceFlush: async () => provider?.forceFlush(),
    shutdown: async () => provider?.shutdown(),
  };
}
