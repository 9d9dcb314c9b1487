/** The wait after `failures` in a row. It doubles, with jitter, so that a fleet does not come back all at once. */
export function backoffMs(failures: number, firstMs: number, maxMs: number): number {
  return Math.min(maxMs, firstMs * 2 ** (failures - 1)) * (1 - Math.random() / 2);
}
