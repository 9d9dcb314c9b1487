export const MAX_SERIES_ENTRIES = 10_000;

/** When things happened, and how large each was. Past its cap it keeps the earliest and counts the rest. */
export class Series {
  readonly times: number[] = [];
  readonly sizes: number[] = [];
  dropped = 0;

  add(at: number, size: number): void {
    if (this.times.length >= MAX_SERIES_ENTRIES) return void this.dropped++;
    this.times.push(at);
    this.sizes.push(size);
  }
}
