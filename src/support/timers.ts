import { setTimeout } from 'node:timers';

/** Node fires a timer with a longer delay at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Runs at once, and then at most once an interval. */
export function throttled(work: () => void, intervalMs: number): () => void {
  let timer: NodeJS.Timeout | undefined;
  return () => {
    if (timer) return;
    work();
    timer = setTimeout(() => ((timer = undefined), work()), intervalMs).unref();
  };
}
