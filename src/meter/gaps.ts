import quickselect from 'quickselect';

const NO_GAPS = new Uint16Array(0);
// The largest typed array that V8 still allocates on its own heap, where it is cheap.
const FIRST_CAPACITY = 32;
/** Each larger one is a buffer of its own, so up to here they grow in larger steps. */
const SMALL_CAPACITY = 512;
/** A unit holds 15 bits of a gap. This bit says that another unit follows. */
const MORE = 0x8000;
const scratch = new Float64Array(2 * SMALL_CAPACITY);

export type ReadonlyGaps = Readonly<Pick<Gaps, 'count' | 'inOrder'>>;

/** Every gap between output chunks, in order and to the microsecond: two bytes each, and four from 33 ms up. */
export class Gaps {
  count = 0;
  private units = NO_GAPS;
  private used = 0;

  add(ms: number): void {
    let microseconds = Math.min(Math.max(0, Math.round(ms * 1000)), Number.MAX_SAFE_INTEGER);
    for (; microseconds >= MORE; microseconds = Math.floor(microseconds / MORE))
      this.push(MORE + (microseconds % MORE));
    this.push(microseconds);
    this.count++;
  }

  /** In milliseconds. */
  inOrder(into: Float64Array = new Float64Array(this.count)): Float64Array {
    const { units, used } = this;
    for (let at = 0, index = 0; at < used; index++) {
      let microseconds = 0;
      let scale = 1;
      for (; units[at]! >= MORE; scale *= MORE) microseconds += (units[at++]! - MORE) * scale;
      into[index] = (microseconds + units[at++]! * scale) / 1000;
    }
    return into;
  }

  /** Exact nearest-rank p50 and p99, in linear time. */
  percentiles(): { p50: number; p99: number } | undefined {
    const { count } = this;
    if (count === 0) return undefined;
    const gaps = this.inOrder(count > scratch.length ? undefined : scratch) as unknown as number[];
    const median = Math.ceil(count / 2) - 1;
    const tail = Math.ceil((count * 99) / 100) - 1;
    quickselect(gaps, median, 0, count - 1);
    const p50 = gaps[median]!;
    quickselect(gaps, tail, median, count - 1);
    return { p50, p99: gaps[tail]! };
  }

  private push(unit: number): void {
    if (this.used === this.units.length) {
      const grown = new Uint16Array(this.used * (this.used < SMALL_CAPACITY ? 4 : 2) || FIRST_CAPACITY);
      grown.set(this.units);
      this.units = grown;
    }
    this.units[this.used++] = unit;
  }
}
