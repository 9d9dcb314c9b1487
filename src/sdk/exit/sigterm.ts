import { isMainThread } from 'node:worker_threads';
import { host } from '../../core/host.ts';
import { guarded } from '../../support/log.ts';

/**
 * Gives a function to call at each request. From then on SIGTERM runs `lastWork` before it kills the process, unless
 * the app has a handler. No other signal is taken, since Node puts off a signal with a listener until JavaScript yields.
 */
export function guardSigterm(lastWork: () => void): () => void {
  // The kernel sends PID 1 no signal that it has no handler for, so there SIGTERM ends nothing.
  if (!isMainThread || process.pid === 1) return () => {};
  const emitter: NodeJS.EventEmitter = process;

  function standDown(): void {
    emitter.off('newListener', yieldToApp).off('SIGTERM', onSignal);
  }

  /** Once the app's listener is in. With none for a moment, Node would forget a signal that it has put off. */
  function yieldToApp(event: unknown): void {
    if (event === 'SIGTERM') queueMicrotask(() => emitter.listenerCount('SIGTERM') > 1 && standDown());
  }

  /** Only a real signal comes with its number. An event that the app emits itself kills nothing. */
  function onSignal(_name: string, number?: unknown): void {
    if (typeof number !== 'number') return;
    lastWork();
    standDown();
    guarded('resetting the terminal', leaveRawMode);
    process.kill(process.pid, 'SIGTERM');
  }

  host.installed(standDown);
  // Not as soon as the app's handler goes: one that removes itself and raises the signal again must die on that line.
  return () => {
    if (emitter.listenerCount('SIGTERM') > 0) return;
    emitter.off('newListener', yieldToApp).on('SIGTERM', onSignal).on('newListener', yieldToApp);
  };
}

/** Node's own handler does this before it dies, and any listener discards that handler for good. */
function leaveRawMode(): void {
  if (process.getBuiltinModule('node:tty').isatty(0) && process.stdin.isRaw) process.stdin.setRawMode(false);
}
