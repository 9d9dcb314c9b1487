import { INVALID_SPAN_CONTEXT, ProxyTracerProvider, trace, type TracerProvider } from '@opentelemetry/api';

/** Anthropic's client starts to trace itself, and to add headers to requests, as soon as any SDK exists. Ours must not set that off. */
export function silenceVendorTracers(provider: TracerProvider): void {
  const getTracer = provider.getTracer.bind(provider);
  const silent = new ProxyTracerProvider().getTracer('silent');
  silent.startSpan = () => trace.wrapSpanContext(INVALID_SPAN_CONTEXT);
  provider.getTracer = (name, ...rest) => (name.startsWith('com.anthropic.sdk.') ? silent : getTracer(name, ...rest));
}
