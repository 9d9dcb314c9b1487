/** The index of the first of `ascending` that is `least` or more, or else its length. */
export function firstFrom(ascending: readonly number[], least: number): number {
  let [low, high] = [0, ascending.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (ascending[middle]! < least) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The known times, ascending and without repeats. */
export function inOrder(times: readonly (number | undefined)[]): number[] {
  return [...new Set(times)].filter((at) => at !== undefined).toSorted((a, b) => a - b);
}
