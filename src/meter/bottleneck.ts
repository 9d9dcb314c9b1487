export type Bottleneck = 'provider' | 'connect' | 'retries' | 'event_loop' | 'consumer';

/** What took the largest share of `totalMs`. The provider has the time that nothing else accounts for. */
export function bottleneckOf(totalMs: number, shares: Record<Exclude<Bottleneck, 'provider'>, number>): Bottleneck {
  const { connect, retries, event_loop, consumer } = shares;
  const largestMs = Math.max(connect, retries, event_loop, consumer);
  if (totalMs - connect - retries - event_loop - consumer >= largestMs) return 'provider';
  if (largestMs === event_loop) return 'event_loop';
  return largestMs === consumer ? 'consumer' : largestMs === retries ? 'retries' : 'connect';
}
