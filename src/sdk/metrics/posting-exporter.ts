// Hands metrics to the sender as OTLP, in the temporality that the standard variable asks for.
import { ExportResultCode } from '@opentelemetry/core';
import { variable } from '../../config/environment.ts';
import { guarded, warnOnce } from '../../support/log.ts';
import type { OtlpTarget } from '../export/otlp-target.ts';
import { parcelling, type Post } from '../export/parcels.ts';
import { serializerOf } from '../export/serializers.ts';
import * as temporalities from '@opentelemetry/exporter-metrics-otlp-http';
import type * as Sdk from '@opentelemetry/sdk-metrics';

const TEMPORALITY_VARIABLE = 'OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE';
const TEMPORALITIES = new Map([
  ['cumulative', temporalities.CumulativeTemporalitySelector],
  ['delta', temporalities.DeltaTemporalitySelector],
  ['lowmemory', temporalities.LowMemoryTemporalitySelector],
]);

export function postingExporter(target: OtlpTarget, post: Post): Sdk.PushMetricExporter {
  const parcels = parcelling('metrics', target, serializerOf('metrics', target), post);
  const chosen = TEMPORALITIES.get(variable(TEMPORALITY_VARIABLE)?.toLowerCase() ?? 'cumulative');
  if (!chosen) warnOnce(`${TEMPORALITY_VARIABLE} is ignored: the choices are ${[...TEMPORALITIES.keys()].join(', ')}.`);
  return {
    export(data, done) {
      guarded('serializing metrics', () => parcels.post([parcels.serialize(data)], 0));
      done({ code: ExportResultCode.SUCCESS });
    },
    selectAggregationTemporality: chosen ?? temporalities.CumulativeTemporalitySelector,
    forceFlush: async () => {},
    shutdown: async () => {},
  };
}
