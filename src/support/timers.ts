import { AsyncLocalStorage } from 'node:async_hooks';

/** Node fires a timer with a longer delay at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Runs work outside the app's async stores, which a timer or an observer would otherwise inherit and keep alive. */
export const outsideApp: <T>(work: () => T) => T = AsyncLocalStorage.snapshot();

/** Runs once for all the calls of one turn, before the app's code can block or a timer could fire. */
export function coalesced(work: () => void): () => void {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    queueMicrotask(() => ((isDue = false), work()));
  };
}

/** Runs at once, and then at most once an interval. No call goes unanswered. */
export function throttled(work: () => void, intervalMs: number): () => void {
  let isResting = false;
  let isOwed = false;
  function run(): void {
    isOwed = isResting;
    if (isResting) return;
    isResting = true;
    outsideApp(() => setTimeout(() => ((isResting = false), isOwed && run()), intervalMs).unref());
    work();
  }
  return run;
}
