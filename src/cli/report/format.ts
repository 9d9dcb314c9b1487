import type { ReadonlyGaps } from '../../meter/gaps.ts';

export const MARKS = { complete: '✔', aborted: '■', error: '✖' } as const;
const BARS = '▁▂▃▄▅▆▇█';
/** Each bar is twice the one below, and the same height always means the same gap: the tallest is over 256 ms. */
const LOWEST_BAR_MS = 4;
const PLOT_WIDTH = 32;
const SHARE_WIDTH = 16;

export function milliseconds(ms: number | undefined): string {
  if (ms === undefined) return '-';
  return ms >= 10_000 ? `${(ms / 1000).toFixed(1)} s` : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
}

export function dollars(usd: number | undefined): string {
  return usd === undefined ? '-' : `$${usd.toFixed(usd < 1 ? 6 : 2)}`;
}

/** The gaps in order. A column shows the longest of those that it covers, so no stall is averaged away. */
export function gapColumns(gapsMs: ArrayLike<number>): number[] {
  const columns = Array.from({ length: Math.min(PLOT_WIDTH, gapsMs.length) }, () => 0);
  for (let i = 0; i < gapsMs.length; i++) {
    const column = Math.floor((i * columns.length) / gapsMs.length);
    columns[column] = Math.max(columns[column]!, gapsMs[i]!);
  }
  return columns;
}

/** From 0 to 7. */
export function gapHeight(ms: number): number {
  return ms > LOWEST_BAR_MS ? Math.min(BARS.length - 1, Math.ceil(Math.log2(ms / LOWEST_BAR_MS))) : 0;
}

export function plotGaps(gaps: ReadonlyGaps): string {
  return gapColumns(gaps.inOrder())
    .map((ms) => BARS[gapHeight(ms)])
    .join('');
}

export function plotShare(part: number, rest: number): string {
  const filled = Math.round((SHARE_WIDTH * part) / (part + rest || 1));
  return '█'.repeat(filled) + '░'.repeat(SHARE_WIDTH - filled);
}

/** The first column is aligned left, and the others right. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const widths = rows[0]!.map((_, column) => Math.max(...rows.map((row) => row[column]!.length)));
  return rows.map((row) =>
    row.map((cell, column) => (column ? cell.padStart(widths[column]!) : cell.padEnd(widths[column]!))).join('  '),
  );
}
