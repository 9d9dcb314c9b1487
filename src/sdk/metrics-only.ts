// Exports our metrics beside an SDK that only traces, as `@vercel/otel` does by default. It registers nothing global.
import { resourceFromAttributes, type Resource } from '@opentelemetry/resources';
import { host } from '../core/host.ts';
import type { Destination } from '../semconv/destination.ts';
import { now } from '../support/clock.ts';
import { warnOnce } from '../support/log.ts';
import { otelGlobals } from '../support/otel.ts';
import { createSender } from './create-sender.ts';
import { guardExit } from './exit/exit.ts';
import { destinationsOf } from './export/otlp-target.ts';
import { MetricCounts } from './metrics/counts.ts';
import { MetricPipeline } from './metrics/pipeline.ts';
import { detectResource } from './resource.ts';

export interface RunningMetrics {
  flush(timeoutMs: number): Promise<void>;
}

/** A private field of sdk-trace-base 2. */
interface ForeignProvider {
  getDelegate?(): ForeignProvider;
  readonly _resource?: Resource;
}

const SERVICE_ATTRIBUTE = /^(service|deployment)\./;

export function startMetricsOnly(destination: Destination): RunningMetrics | undefined {
  const metrics = destinationsOf('metrics');
  for (const mistake of metrics.mistakes) warnOnce(mistake);
  const counts = new MetricCounts();
  const resource = detectResource(serviceOfTraces());
  const pipeline = new MetricPipeline(metrics, (parcel) => sender.post(parcel), counts, resource);
  if (!pipeline.isOn) return undefined;

  const sender = createSender({ traces: undefined, metrics: metrics.otlp, logs: undefined }, counts);
  destination.use({ recorder: counts });
  guardExit((deadline) => {
    pipeline.emptyNow();
    sender.flushNow(deadline - now());
  });

  let lastFlush = Promise.resolve();
  host.installed(() => void lastFlush.finally(() => (sender.close(), pipeline.shutdown())).catch(() => {}));
  return {
    flush(timeoutMs) {
      pipeline.emptyNow();
      return (lastFlush = sender.flush(timeoutMs));
    },
  };
}

/** The app may have named its service in code, and a back end joins metrics to traces by that name. */
function serviceOfTraces(): Resource {
  const provider = otelGlobals()?.trace as ForeignProvider | undefined;
  const { attributes = {} } = (provider?.getDelegate?.() ?? provider)?._resource ?? {};
  const entries = Object.entries(attributes).filter(([name]) => SERVICE_ATTRIBUTE.test(name));
  return resourceFromAttributes(Object.fromEntries(entries));
}
