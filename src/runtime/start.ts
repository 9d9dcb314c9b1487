import type { Options } from '../config/options.ts';
import { endForShutdown } from '../core/open-work.ts';
import { stopAwaitingResends } from '../instrumentation/network/resends.ts';
import { guarded } from '../support/log.ts';
import { MAX_TIMER_MS } from '../support/timers.ts';
import { LlmStreamInstrumentation } from './instrumentation.ts';
import { runtime } from './runtime.ts';

/** Starts the SDK and the patches, as `streamscope/register` does. Called again, it only applies `options`. */
export function start(options: Options = {}): LlmStreamInstrumentation {
  const instrumentation = new LlmStreamInstrumentation(options);
  runtime.startSdk();
  return instrumentation;
}

/** Sends all finished spans and current metrics. It never rejects, waits at most `exitTimeoutMs`, and may be called again. */
export async function flush(): Promise<void> {
  guarded('ending failed calls', stopAwaitingResends);
  const timeoutMs = Math.min(runtime.settings.exitTimeoutMs, MAX_TIMER_MS);
  const flushing = [(runtime.sdk ?? runtime.destination).flush(timeoutMs), runtime.metrics?.flush(timeoutMs)];
  await new Promise((resolve) => {
    const timer = setTimeout(resolve, timeoutMs);
    void Promise.allSettled(flushing).then(() => resolve(clearTimeout(timer)));
  });
}

/** Ends open streams, flushes, and takes streamscope out of the process. `start()` puts it back. */
export async function shutdown(): Promise<void> {
  endForShutdown();
  const flushing = flush();
  runtime.uninstall();
  await flushing;
}
