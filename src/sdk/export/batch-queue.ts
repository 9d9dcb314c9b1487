import { guarded } from '../../support/log.ts';
import { outsideApp } from '../../support/timers.ts';
import type { Parcelling } from './parcels.ts';

export interface Batching<Item> {
  readonly maxItems: number;
  readonly delayMs: number;
  /** Whether the batch should leave in this turn. */
  isUrgent(item: Item): boolean;
}

const MAX_BATCH_WEIGHT = 10_000;
/** Serialized this soon, items are still in the processor's cache, die young, and hold up the app only briefly. */
const SLICE_WEIGHT = 64;

/** Like the SDK's batch processors, but it drops nothing in a burst, and it can be emptied synchronously at exit. */
export class BatchQueue<Item> {
  private items: Item[] = [];
  private slices: Uint8Array[] = [];
  private slicedCount = 0;
  private slicedWeight = 0;
  private weight = 0;
  private isLeaving = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly batching: Batching<Item>,
    private readonly parcelling: Parcelling<Item[]>,
  ) {}

  add(item: Item, weight = 1): void {
    this.weight += weight;
    const count = this.slicedCount + this.items.push(item);
    if (count >= this.batching.maxItems || this.weight >= MAX_BATCH_WEIGHT) return this.empty();
    if (this.weight - this.slicedWeight >= SLICE_WEIGHT) this.slice();
    if (this.isLeaving) return;
    this.isLeaving = this.batching.isUrgent(item);
    if (this.isLeaving) queueMicrotask(() => this.empty());
    else this.timer ??= outsideApp(() => setTimeout(() => this.empty(), this.batching.delayMs).unref());
  }

  empty(): void {
    this.slice();
    const { slices, slicedCount } = this;
    clearTimeout(this.timer);
    this.timer = undefined;
    this.isLeaving = false;
    this.slices = [];
    this.weight = this.slicedWeight = this.slicedCount = 0;
    if (slices.length > 0) guarded('exporting a batch', () => this.parcelling.post(slices, slicedCount));
  }

  async forceFlush(): Promise<void> {
    this.empty();
  }

  async shutdown(): Promise<void> {
    this.empty();
  }

  private slice(): void {
    const { items } = this;
    if (items.length === 0) return;
    this.items = [];
    this.slicedWeight = this.weight;
    const slice = guarded('serializing a batch', () => this.parcelling.serialize(items));
    if (!slice) return;
    this.slices.push(slice);
    this.slicedCount += items.length;
  }
}
