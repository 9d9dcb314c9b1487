import { outsideApp } from '../../support/timers.ts';

export interface Batching<Item> {
  readonly maxItems: number;
  readonly delayMs: number;
  /** Whether the batch should leave in this turn. */
  isUrgent(item: Item): boolean;
}

const MAX_BATCH_WEIGHT = 10_000;

/** Like the SDK's batch processors, but it drops nothing in a burst, and it can be emptied synchronously at exit. */
export class BatchQueue<Item> {
  private items: Item[] = [];
  private weight = 0;
  private isLeaving = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly batching: Batching<Item>,
    private readonly send: (items: Item[]) => void,
  ) {}

  add(item: Item, weight = 0): void {
    this.weight += weight;
    if (this.items.push(item) >= this.batching.maxItems || this.weight >= MAX_BATCH_WEIGHT) return this.empty();
    if (this.isLeaving) return;
    this.isLeaving = this.batching.isUrgent(item);
    if (this.isLeaving) queueMicrotask(() => this.empty());
    else this.timer ??= outsideApp(() => setTimeout(() => this.empty(), this.batching.delayMs).unref());
  }

  empty(): void {
    const { items } = this;
    clearTimeout(this.timer);
    this.timer = undefined;
    this.isLeaving = false;
    this.items = [];
    this.weight = 0;
    if (items.length > 0) this.send(items);
  }

  async forceFlush(): Promise<void> {
    this.empty();
  }

  async shutdown(): Promise<void> {
    this.empty();
  }
}
