/** A smaller difference is `Date.now()`'s rounding. A larger one is a clock that was set, or a machine that slept. */
const CLOCK_STEP_MS = 3;
let offsetMs = performance.timeOrigin;

/** The one monotonic clock, in fractional milliseconds. */
export function now(): number {
  return performance.now();
}

/** All the time that this thread's event loop has slept, waiting for events. */
export function idleMs(): number {
  return performance.nodeTiming.idleTime;
}

/** Added to a time from `now`, this gives the time of day. It stays the same until the system's clock jumps. */
export function epochOffsetMs(): number {
  const before = now();
  const timeOfDay = Date.now();
  const isBehind = timeOfDay < before + offsetMs - CLOCK_STEP_MS;
  // The clock is read again, since the process may have been paused between the two readings.
  const isAhead = timeOfDay > before + offsetMs + CLOCK_STEP_MS && timeOfDay > now() + offsetMs + CLOCK_STEP_MS;
  if (isBehind || isAhead) offsetMs = timeOfDay - before;
  return offsetMs;
}

export function roundToMicrosecond(ms: number): number {
  return Math.round(ms * 1000) / 1000;
}

/** The time between two moments, unless the second has not happened. */
export function between(from: number, to: number): number | undefined {
  return Number.isNaN(to) ? undefined : roundToMicrosecond(to - from);
}
