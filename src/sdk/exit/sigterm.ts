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

  /**
   * Removes our listener when the app adds its own. `newListener` fires before that one is added, and Node drops a
   * pending signal when its last listener goes, so the removal waits for a microtask.
   */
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
  // We listen again at the next request, not when the app's handler is removed: a handler that removes itself and
  // raises the signal again expects the process to die at once.
  return () => {
    if (emitter.listenerCount('SIGTERM') > 0) return;
    emitter.off('newListener', yieldToApp).on('SIGTERM', onSignal).on('newListener', yieldToApp);
  };
}

/** Node's built-in SIGTERM handler resets the terminal, but adding a listener removes that handler for good. */
function leaveRawMode(): void {
  if (process.getBuiltinModule('node:tty').isatty(0) && process.stdin.isRaw) process.stdin.setRawMode(false);
}
