import quickselect from 'quickselect';
import { roundToMicrosecond } from '../support/clock.ts';

const NO_GAPS = new Float32Array(0);
// The largest typed array that V8 still allocates on its own heap, where it is cheap.
const FIRST_CAPACITY = 16;
/** Each larger one is a buffer of its own, so up to here they grow in larger steps. */
const SMALL_CAPACITY = 256;
const scratch = new Float32Array(4 * SMALL_CAPACITY);

export type ReadonlyGaps = Readonly<Pick<Gaps, 'count' | 'at'>>;

/** Every gap between output chunks, in order, at four bytes each. */
export class Gaps {
  count = 0;
  private values = NO_GAPS;

  add(ms: number): void {
    if (this.count === this.values.length) {
      const grown = new Float32Array(this.count * (this.count < SMALL_CAPACITY ? 4 : 2) || FIRST_CAPACITY);
      grown.set(this.values);
      this.values = grown;
    }
    this.values[this.count++] = ms;
  }

  at(index: number): number {
    return this.values[index]!;
  }

  /** Exact nearest-rank p50 and p99, in linear time. */
  percentiles(): { p50: number; p99: number } | undefined {
    const { count } = this;
    if (count === 0) return undefined;
    const gaps = count > scratch.length ? new Float32Array(count) : scratch;
    gaps.set(this.values.length > gaps.length ? this.values.subarray(0, count) : this.values);
    const median = Math.ceil(count / 2) - 1;
    const tail = Math.ceil((count * 99) / 100) - 1;
    quickselect(gaps as unknown as number[], median, 0, count - 1);
    const p50 = gaps[median]!;
    quickselect(gaps as unknown as number[], tail, median, count - 1);
    return { p50: roundToMicrosecond(p50), p99: roundToMicrosecond(gaps[tail]!) };
  }
}
