import { INVALID_SPAN_CONTEXT, ProxyTracerProvider, trace, type TracerProvider } from '@opentelemetry/api';
import { warnOnce } from '../support/log.ts';

export function silenceVendorTracers(provider: TracerProvider): void {
  const getTracer = provider.getTracer.bind(provider);
  const silent = new ProxyTracerProvider().getTracer('silent');
  silent.startSpan = () => trace.wrapSpanContext(INVALID_SPAN_CONTEXT);
  provider.getTracer = (name, ...rest) => {
    // It is bundled, so no module hook sees it, and its own provider fails to register without a word.
    if (name.startsWith('@vercel/otel')) {
      warnOnce(
        "@vercel/otel started after streamscope had started its own SDK. Spans go to streamscope's exporters, and its own get none. To use those, call registerOTel() first and then register() from streamscope/next, without the preload.",
      );
    }
    // Anthropic's client starts to trace itself, and to add headers to requests, as soon as any SDK exists. Ours must not set that off.
    return name.startsWith('com.anthropic.sdk.') ? silent : getTracer(name, ...rest);
  };
}
