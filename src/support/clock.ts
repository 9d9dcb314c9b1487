// Imported, not the global, so that an app's fake timers do not bend the figures.
import { performance } from 'node:perf_hooks';

/** The one monotonic clock, in fractional milliseconds. */
export function now(): number {
  return performance.now();
}

export function roundToMicrosecond(ms: number): number {
  return Math.round(ms * 1000) / 1000;
}
