import { metrics, trace, type Span } from '@opentelemetry/api';
import { isWrapped } from '@opentelemetry/instrumentation';
import { HttpInstrumentation } from '@opentelemetry/instrumentation-http';
import { ATTR_URL_QUERY } from '@opentelemetry/semantic-conventions';
import { createRequire } from 'node:module';
import { host } from '../core/host.ts';

const open = new Set<Span>();
/** Kept for a restart, since its require hook patches each module only once. */
let instrumentation: HttpInstrumentation | undefined;

/** Traces incoming requests with OTel's own instrumentation. Returns a function that ends the spans still open. */
export function traceIncomingRequests(): () => void {
  const load = createRequire(__filename);
  if (isWrapped(load('http').Server.prototype.emit)) return () => {};
  instrumentation ??= new HttpInstrumentation({
    // Outgoing instrumentation would add headers to the app's requests.
    disableOutgoingRequestInstrumentation: true,
    startIncomingSpanHook: () => ({ [ATTR_URL_QUERY]: undefined }),
    responseHook(span, response) {
      // A handler's error may quote a provider. The span keeps its type and its status code.
      const { setStatus } = span;
      span.setStatus = ({ code }) => setStatus.call(span, { code });
      span.recordException = () => {};
      open.add(span);
      response.once('close', () => open.delete(span));
    },
  });
  instrumentation.setTracerProvider(trace.getTracerProvider());
  instrumentation.setMeterProvider(metrics.getMeterProvider());
  instrumentation.enable();
  host.installed(() => instrumentation?.disable());
  // It patches these as they are required.
  load('http');
  load('https');
  return () => open.forEach((span) => span.isRecording() && span.end());
}
