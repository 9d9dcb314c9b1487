// One queue per observer, with a lane per invocation: serial within a lane, and no lane waits for another.
import { ROOT_CONTEXT } from '@opentelemetry/api';
import { withObservedMetadata } from '../../core/scope.ts';
import { callApp, warnOnce } from '../../support/log.ts';
import { runIn } from '../../support/otel.ts';
import { MAX_TIMER_MS, outsideApp } from '../../support/timers.ts';
import { backlog, Lane, type QueuedEvent } from './backlog.ts';
import type { ObserverEvent } from './events.ts';

export type Observer = (event: ObserverEvent) => unknown;

export interface DrainResult {
  /** Events that are still queued, or that an observer is still working on. */
  readonly undelivered: number;
  /** Events dropped since the process began, because an observer was too far behind. */
  readonly shed: number;
  readonly timedOut: boolean;
}

/** A stuck observer holds one event of each invocation, which no shedding can take back. */
const MAX_LANES = 50_000;
const DEFAULT_DRAIN_TIMEOUT_MS = 5000;

let beingDelivered = 0;
let readyLanes: (() => Promise<void>)[] = [];
const drainWaiters = new Set<() => void>();

export class DeliveryQueue {
  private readonly lanes = new Map<string, Lane>();

  constructor(private readonly observer: Observer) {}

  push(entry: QueuedEvent): void {
    const invocationId = entry.event.invocation_id;
    let lane = this.lanes.get(invocationId);
    if (!lane) {
      if (this.lanes.size >= MAX_LANES) return backlog.countShed(entry);
      this.lanes.set(invocationId, (lane = new Lane()));
      // Not a microtask, which would run the observer before the call has returned. It also holds a natural exit.
      if (readyLanes.push(() => this.deliverLane(invocationId)) === 1) setImmediate(startReadyLanes);
    }
    lane.add(entry);
  }

  private async deliverLane(invocationId: string): Promise<void> {
    const lane = this.lanes.get(invocationId)!;
    lane.isStarted = true;
    for (let entry = lane.take(); entry; entry = lane.take()) {
      const { event, metadata } = entry;
      beingDelivered++;
      // Outside every scope, so that an observer's own LLM call is a new invocation and never waits for this lane.
      const context = metadata ? withObservedMetadata(ROOT_CONTEXT, metadata) : ROOT_CONTEXT;
      const pending = callApp('an observer', () => runIn(context, () => (0, this.observer)(event)));
      if (pending) await pending;
      beingDelivered--;
    }
    this.lanes.delete(invocationId);
    if (undelivered() === 0) for (const wake of drainWaiters) wake();
  }
}

function undelivered(): number {
  return backlog.size + beingDelivered;
}

function startReadyLanes(): void {
  const lanes = readyLanes;
  readyLanes = [];
  outsideApp(() => lanes.forEach((deliver) => void deliver()));
}

/** No promise resolves from here on, but a synchronous observer can still be given all that is queued. */
export function deliverAtExit(): void {
  startReadyLanes();
  if (undelivered() === 0) return;
  warnOnce(
    `the process is ending, and observers have not finished with ${undelivered()} of their events. Await drain() before exiting.`,
    'undelivered at exit',
  );
}

/** Waits until every queued event has been delivered, or for `timeout` milliseconds, and reports what is left. */
export async function drain({ timeout = DEFAULT_DRAIN_TIMEOUT_MS }: { timeout?: number } = {}): Promise<DrainResult> {
  if (!(timeout >= 0)) throw new TypeError('streamscope: the timeout of drain is 0 or more milliseconds');
  return new Promise((resolve) => {
    const finish = (): void => {
      clearTimeout(timer);
      drainWaiters.delete(finish);
      resolve({ undelivered: undelivered(), shed: backlog.shed, timedOut: undelivered() > 0 });
    };
    const timer = setTimeout(finish, Math.min(timeout, MAX_TIMER_MS));
    drainWaiters.add(finish);
    if (undelivered() === 0) finish();
  });
}
