// Where a platform calls a route's own handler, Next.js 16.5 leaves no route on the request, and names our span only
// after the response has closed. The spans that it starts on the way have the route, sampled or not.
import type { SpanOptions, Tracer } from '@opentelemetry/api';
import { servedIn } from '../../core/context.ts';
import { host } from '../../core/host.ts';
import { nameRoute } from '../../instrumentation/server/node-response.ts';
import { guarded } from '../../support/log.ts';
import { replaceMethod, type Method } from '../../support/methods.ts';
import { activeContext, otelGlobals } from '../../support/otel.ts';

/** The provider, the tracers and the requests that need nothing more. */
const handled = new WeakSet<object>();

export function learnRoutesFromSpans(): void {
  const provider = otelGlobals()?.trace;
  if (!provider || handled.has(provider)) return;
  handled.add(provider);
  const { getTracer } = provider;
  function getWatchedTracer(...args: Parameters<typeof getTracer>): Tracer {
    const tracer = getTracer.apply(provider, args);
    if (args[0] === 'next.js' && !handled.has(tracer)) watch(tracer);
    return tracer;
  }
  host.installed(replaceMethod(provider, 'getTracer', getWatchedTracer));
  host.installed(() => handled.delete(provider));
}

function watch(tracer: Tracer): void {
  handled.add(tracer);
  for (const method of ['startSpan', 'startActiveSpan'] as const) {
    const start: Method = tracer[method];
    const startAndNote = (...args: [string, SpanOptions?]): unknown => {
      guarded('finding a route', () => noteRoute(args[1]?.attributes?.['next.route']));
      return start.apply(tracer, args);
    };
    host.installed(replaceMethod(tracer, method, startAndNote));
  }
  host.installed(() => handled.delete(tracer));
}

/** The first counts, since a later one may be that of an error page. */
function noteRoute(route: unknown): void {
  const served = route ? servedIn(activeContext()) : undefined;
  if (!served || handled.has(served)) return;
  handled.add(served);
  nameRoute(() => route);
}
