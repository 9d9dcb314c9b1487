// The events that wait for observers, under one limit for the process, and what is shed when it is reached.
import type { MetadataCell } from '../../core/scope.ts';
import { warnOnce } from '../../support/log.ts';
import type { ObserverEvent } from './events.ts';

export interface QueuedEvent {
  readonly event: ObserverEvent;
  readonly metadata: MetadataCell | undefined;
}

const MAX_WAITING = 100_000;
/** Room is made in bulk, because finding what to shed takes a pass over the backlog. */
const WAITING_AFTER_SHEDDING = 90_000;

const isToken = ({ event }: QueuedEvent): boolean => event.type === 'llm.token';

class Backlog {
  size = 0;
  shed = 0;
  /** The lanes in which something waits, the one that has been behind for longest first. */
  readonly lanes = new Set<Lane>();

  countShed(entry: QueuedEvent): void {
    this.shed++;
    const kind = isToken(entry) ? 'token events' : 'events other than tokens';
    warnOnce(`an observer is too far behind, so ${kind} are being shed. drain() reports how many.`);
  }

  makeRoom(): void {
    const all = [...this.lanes];
    // Lanes that wait only for the next turn of the event loop are spared, unless they are what fills the backlog.
    const behind = all.filter((lane) => lane.isStarted);
    const lanes = behind.reduce((sum, lane) => sum + lane.size, 0) >= MAX_WAITING / 2 ? behind : all;
    for (const lane of lanes) lane.shed(isToken, this.size - WAITING_AFTER_SHEDDING);
    // Other events go only when shedding every token has left next to no room.
    if (this.size < MAX_WAITING * 0.99) return;
    for (const lane of lanes) lane.shed(() => true, this.size - WAITING_AFTER_SHEDDING);
  }
}

export const backlog = new Backlog();

/** What waits for one observer from one invocation, in order. */
export class Lane {
  /** True once the observer has been given an event, so that whatever waits here waits for the observer. */
  isStarted = false;
  private entries: QueuedEvent[] = [];
  /** An index, because `shift` moves the whole of a long array. */
  private head = 0;

  get size(): number {
    return this.entries.length - this.head;
  }

  add(entry: QueuedEvent): void {
    if (backlog.size >= MAX_WAITING) backlog.makeRoom();
    this.entries.push(entry);
    backlog.lanes.add(this);
    backlog.size++;
  }

  take(): QueuedEvent | undefined {
    const entry = this.entries[this.head];
    if (!entry) return undefined;
    this.head++;
    backlog.size--;
    if (this.head >= this.size) this.keep(this.entries.slice(this.head));
    return entry;
  }

  /** Drops the earliest events that match, `count` at most. */
  shed(matches: (entry: QueuedEvent) => boolean, count: number): void {
    if (count <= 0) return;
    const kept: QueuedEvent[] = [];
    for (const entry of this.entries.slice(this.head)) {
      if (matches(entry) && count-- > 0) backlog.countShed(entry);
      else kept.push(entry);
    }
    backlog.size -= this.size - kept.length;
    this.keep(kept);
  }

  private keep(entries: QueuedEvent[]): void {
    this.entries = entries;
    this.head = 0;
    if (entries.length === 0) backlog.lanes.delete(this);
  }
}
