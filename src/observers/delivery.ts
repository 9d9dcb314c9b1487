// One queue per observer, with a lane per invocation: serial within a lane, and no lane waits for another.
import { ROOT_CONTEXT } from '@opentelemetry/api';
import { clearTimeout, setImmediate, setTimeout } from 'node:timers';
import { logFault, warnOnce } from '../support/log.ts';
import { runIn } from '../support/otel.ts';
import type { ObserverEvent } from './events.ts';

export type Observer = (event: ObserverEvent) => unknown;

export interface DrainResult {
  /** Events that are still queued, or that an observer is still working on. */
  readonly undelivered: number;
  /** Events dropped since the process began, because an observer was too far behind. */
  readonly shed: number;
  readonly timedOut: boolean;
}

/** Token events stop at half of the room, so the other half is kept for those that a ledger needs. */
const MAX_BACKLOG = 100_000;
const MAX_BACKLOG_FOR_TOKENS = MAX_BACKLOG / 2;
const DEFAULT_DRAIN_TIMEOUT_MS = 5000;
const MAX_TIMER_MS = 2 ** 31 - 1;

let undelivered = 0;
let shed = 0;
let readyLanes: (() => Promise<void>)[] = [];
const drainWaiters = new Set<() => void>();

export class DeliveryQueue {
  private readonly observer: Observer;
  private readonly lanes = new Map<string, ObserverEvent[]>();
  private backlog = 0;

  constructor(observer: Observer) {
    this.observer = observer;
  }

  push(event: ObserverEvent): void {
    const isToken = event.type === 'llm.token';
    if (this.backlog >= (isToken ? MAX_BACKLOG_FOR_TOKENS : MAX_BACKLOG)) {
      shed++;
      const what = isToken ? 'token events' : 'events of every type';
      return warnOnce(
        `an observer is ${this.backlog} events behind, so ${what} are being shed for it. drain() reports how many.`,
        what,
      );
    }
    this.backlog++;
    undelivered++;
    const lane = this.lanes.get(event.invocation_id);
    if (lane) return void lane.push(event);
    this.lanes.set(event.invocation_id, [event]);
    // Not a microtask, which would run the observer before the call has returned. It also holds a natural exit.
    if (readyLanes.push(() => this.deliverLane(event.invocation_id)) === 1) setImmediate(startReadyLanes);
  }

  private async deliverLane(invocationId: string): Promise<void> {
    const lane = this.lanes.get(invocationId)!;
    while (lane.length > 0) {
      for (const event of lane.splice(0)) {
        try {
          const result = (0, this.observer)(event);
          if (result) await result;
        } catch (error) {
          logFault('an observer', error);
        }
        this.backlog--;
        undelivered--;
      }
    }
    this.lanes.delete(invocationId);
    if (undelivered === 0) for (const wake of drainWaiters) wake();
  }
}

function startReadyLanes(): void {
  const lanes = readyLanes;
  readyLanes = [];
  // Outside every scope, so that an observer's own LLM call is a new invocation and never waits for its lane.
  runIn(ROOT_CONTEXT, () => lanes.forEach((deliver) => void deliver()));
}

/** Waits until every queued event has been delivered, or for `timeout` milliseconds, and reports what is left. */
export function drain({ timeout = DEFAULT_DRAIN_TIMEOUT_MS }: { timeout?: number } = {}): Promise<DrainResult> {
  return new Promise((resolve) => {
    const finish = (): void => {
      clearTimeout(timer);
      drainWaiters.delete(finish);
      resolve({ undelivered, shed, timedOut: undelivered > 0 });
    };
    const timer = setTimeout(finish, Math.min(timeout, MAX_TIMER_MS));
    drainWaiters.add(finish);
    if (undelivered === 0) finish();
  });
}
