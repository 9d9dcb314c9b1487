import { AsyncLocalStorage } from 'node:async_hooks';
import { setTimeout } from 'node:timers';

/** Node fires a timer with a longer delay at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Runs work outside the app's async stores, which a timer or an observer would otherwise inherit and keep alive. */
export const outsideApp: <T>(work: () => T) => T = AsyncLocalStorage.snapshot();

/** Runs at once, and then at most once an interval. */
export function throttled(work: () => void, intervalMs: number): () => void {
  let timer: NodeJS.Timeout | undefined;
  return () => {
    if (timer) return;
    work();
    timer = setTimeout(() => ((timer = undefined), work()), intervalMs).unref();
  };
}
