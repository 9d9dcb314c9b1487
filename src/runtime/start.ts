import { isSdkDisabled } from '../config/environment.ts';
import type { Options } from '../config/options.ts';
import { settings } from '../config/settings.ts';
import { LlmStreamInstrumentation } from './instrumentation.ts';
import { destination } from '../semconv/destination.ts';
import { guarded, warnOnce } from '../support/log.ts';
import { otelGlobals } from '../support/otel.ts';
import { MAX_TIMER_MS } from '../support/timers.ts';
import type { RunningSdk } from '../sdk/sdk.ts';

interface Flushable {
  getDelegate?(): Flushable;
  forceFlush?(): Promise<unknown>;
}

let sdk: RunningSdk | undefined;
let isStarted = false;

/** Starts the SDK and the patches, as `streamscope/register` does. Called again, it only applies `options`. */
export function start(options: Options = {}): LlmStreamInstrumentation {
  const instrumentation = new LlmStreamInstrumentation(options);
  if (isStarted || isSdkDisabled()) return instrumentation;
  isStarted = true;
  if (otelGlobals()?.trace || otelGlobals()?.context) {
    warnOnce(
      'another OpenTelemetry SDK is already running, so telemetry goes through it. Preload streamscope/instrument to say that this is meant.',
    );
  } else {
    // Required here, so that an app with its own SDK never runs ours.
    sdk = guarded('starting the SDK', () => (require('../sdk/sdk.ts') as typeof import('../sdk/sdk.ts')).startSdk());
  }
  return instrumentation;
}

/** Sends all finished spans and current metrics. It never rejects, waits at most `exitTimeoutMs`, and may be called again. */
export async function flush(): Promise<void> {
  const globals = otelGlobals();
  const providers = [destination.tracerProvider ?? globals?.trace, destination.meterProvider ?? globals?.metrics] as (
    Flushable | undefined
  )[];
  const flushing = sdk
    ? [sdk.flush()]
    : providers.map(async (provider) => (provider?.getDelegate?.() ?? provider)?.forceFlush?.());
  await new Promise((resolve) => {
    const timer = setTimeout(resolve, Math.min(settings().exitTimeoutMs, MAX_TIMER_MS));
    void Promise.allSettled(flushing).then(() => resolve(clearTimeout(timer)));
  });
}
