import { host } from '../../core/host.ts';
import { endForShutdown } from '../../core/open-work.ts';
import { now } from '../../support/clock.ts';
import { guarded } from '../../support/log.ts';
import { replaceMethod, type Method } from '../../support/methods.ts';

/** The rest of the exit timeout is for stopping the sender thread. */
const SHARE_OF_EXIT_TIMEOUT = 0.9;

/**
 * Gives a function that ends open work and calls `sendNow` with its deadline, and runs it as the process ends.
 * It can run more than once, and all its runs share the one exit timeout.
 */
export function guardExit(sendNow: (deadline: number) => void): () => void {
  let spentMs = 0;
  function finish(): void {
    const startedAt = now();
    guarded('sending telemetry at exit', () => {
      endForShutdown();
      sendNow(startedAt + host.settings.exitTimeoutMs * SHARE_OF_EXIT_TIMEOUT - spentMs);
    });
    spentMs += now() - startedAt;
  }

  // A listener would miss the spans that later ones end, and would not run after one that throws.
  const { emit, reallyExit } = process as unknown as Record<'emit' | 'reallyExit', Method>;
  function emitThenFinish(this: unknown, ...args: unknown[]): unknown {
    isEmittingExit ||= args[0] === 'exit';
    try {
      return emit.apply(this, args);
    } finally {
      if (args[0] === 'exit' && isGuarding) finish();
    }
  }
  // signal-exit puts back the methods that it saw when it was loaded, which may have been before `start()`.
  function finishIfBypassed(): void {
    if (!isEmittingExit) finish();
  }
  // A listener that calls `process.exit()` comes here without ever returning.
  function finishThenExit(this: unknown, code: unknown): unknown {
    if (isGuarding) finish();
    return reallyExit.call(this, code);
  }

  let isGuarding = true;
  let isEmittingExit = false;
  process.on('exit', finishIfBypassed);
  host.installed(() => void ((isGuarding = false), process.off('exit', finishIfBypassed)));
  host.installed(replaceMethod(process, 'emit', emitThenFinish));
  host.installed(replaceMethod(process, 'reallyExit', finishThenExit));
  return finish;
}
