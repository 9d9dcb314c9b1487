import { ProxyTracerProvider, type MeterProvider, type Tracer, type TracerProvider } from '@opentelemetry/api';
import { otelGlobals } from '../support/otel.ts';
import { PRODUCT_NAME, PRODUCT_VERSION } from '../support/product.ts';
import { MeterRecorder, type Recorder } from './recorder.ts';

interface Targets {
  readonly tracerProvider?: TracerProvider;
  readonly meterProvider?: MeterProvider;
  /** Our own SDK's provider, as the API holds it. */
  readonly ownTracerProvider?: TracerProvider;
  /** Our own SDK's bulk recorder. */
  readonly recorder?: Recorder;
}

interface Flushable {
  getDelegate?(): Flushable;
  forceFlush?(): Promise<unknown>;
}

const NO_TRACING = new ProxyTracerProvider();

/** Where spans and samples go: to what has been set here, else to the global providers. */
export class Destination {
  private targets: Targets = {};
  private tracing: { provider: TracerProvider; tracer: Tracer } | undefined;
  private metering: { provider: MeterProvider; recorder: Recorder } | undefined;

  get tracer(): Tracer {
    const provider = this.tracerProvider;
    if (this.tracing?.provider !== provider) {
      this.tracing = { provider, tracer: provider.getTracer(PRODUCT_NAME, PRODUCT_VERSION) };
    }
    return this.tracing.tracer;
  }

  get isTracerOurs(): boolean {
    return this.tracerProvider === this.targets.ownTracerProvider;
  }

  get recorder(): Recorder | undefined {
    const provider = this.meterProvider;
    if (this.targets.recorder || !provider) return this.targets.recorder;
    if (this.metering?.provider !== provider) {
      this.metering = { provider, recorder: new MeterRecorder(provider.getMeter(PRODUCT_NAME, PRODUCT_VERSION)) };
    }
    return this.metering.recorder;
  }

  use(targets: Targets): void {
    this.targets = { ...this.targets, ...targets };
  }

  reset(): void {
    this.targets = {};
    this.tracing = undefined;
  }

  /** For an app's own SDK. */
  flush(): Promise<unknown> {
    const providers = [this.tracerProvider, this.meterProvider] as (Flushable | undefined)[];
    return Promise.allSettled(providers.map(async (each) => (each?.getDelegate?.() ?? each)?.forceFlush?.()));
  }

  private get tracerProvider(): TracerProvider {
    return this.targets.tracerProvider ?? otelGlobals()?.trace ?? NO_TRACING;
  }

  private get meterProvider(): MeterProvider | undefined {
    return this.targets.meterProvider ?? otelGlobals()?.metrics;
  }
}
