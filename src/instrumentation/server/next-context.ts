// After a middleware, and on a platform whose request has a `traceparent`, Next.js 16.5 asks the propagator for a
// context built from the root. That would part a call from the request whose delivery it belongs to.
import { trace, type Context, type TextMapGetter, type TextMapPropagator } from '@opentelemetry/api';
import { servedIn, withServed } from '../../core/context.ts';
import { host } from '../../core/host.ts';
import { replaceMethod } from '../../support/methods.ts';
import { activeContext, otelGlobals } from '../../support/otel.ts';

const early = new WeakMap<object, { readonly context: Context; isEntered: boolean }>();
let isKeeping = false;

/** For a request that began before we could enter its context. Next.js gets it when it asks about these headers. */
export function enterLater(headers: object, context: Context): void {
  early.set(headers, { context, isEntered: false });
}

export function keepRequestInContext(): void {
  const { propagation } = (otelGlobals() ?? {}) as { propagation?: TextMapPropagator };
  if (isKeeping || !propagation) return;
  const { extract } = propagation;
  function extractWithRequest(context: Context, headers: object, getter: TextMapGetter): Context {
    const extracted = extract.call(propagation, context, headers, getter);
    const request = early.get(headers);
    // On the second pass, the headers name the middleware's span.
    if (request && !(request.isEntered && trace.getSpanContext(extracted))) {
      request.isEntered = true;
      return request.context;
    }
    const served = servedIn(request?.context ?? activeContext());
    return served ? withServed(extracted, served) : extracted;
  }
  isKeeping = true;
  host.installed(replaceMethod(propagation, 'extract', extractWithRequest));
  host.installed(() => void (isKeeping = false));
}
