// Where spans and samples go: to what has been set here, else to the global providers.
import { ProxyTracerProvider, type MeterProvider, type Tracer, type TracerProvider } from '@opentelemetry/api';
import { otelGlobals } from '../support/otel.ts';
import { PRODUCT_NAME, PRODUCT_VERSION } from '../support/product.ts';
import { MeterRecorder, type Recorder } from './recorder.ts';

export const destination: {
  tracerProvider?: TracerProvider;
  meterProvider?: MeterProvider;
  /** Our own SDK's bulk recorder. */
  recorder?: Recorder;
} = {};

const NO_TRACING = new ProxyTracerProvider();
let tracing: { provider: TracerProvider; tracer: Tracer } | undefined;
let metering: { provider: MeterProvider; recorder: Recorder } | undefined;

export function currentTracer(): Tracer {
  const provider = destination.tracerProvider ?? otelGlobals()?.trace ?? NO_TRACING;
  if (tracing?.provider !== provider) tracing = { provider, tracer: provider.getTracer(PRODUCT_NAME, PRODUCT_VERSION) };
  return tracing.tracer;
}

export function currentRecorder(): Recorder | undefined {
  if (destination.recorder) return destination.recorder;
  const provider = destination.meterProvider ?? otelGlobals()?.metrics;
  if (!provider) return undefined;
  if (metering?.provider !== provider) {
    metering = { provider, recorder: new MeterRecorder(provider.getMeter(PRODUCT_NAME, PRODUCT_VERSION)) };
  }
  return metering.recorder;
}
