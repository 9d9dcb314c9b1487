// Times on an entry's axis, which starts with its root.
import { ATTR } from '../../../semconv/names.ts';
import { roundToMicrosecond } from '../../../support/clock.ts';
import type { Stretch } from '../api.ts';
import { durationOf, type Span } from '../span.ts';

export function onAxis(span: Span, offsetMs: number, root: Span): number {
  return roundToMicrosecond(span.startedAt - root.startedAt + offsetMs);
}

export function stretchOf(span: Span, root: Span, fromMs: number = 0, toMs: number = durationOf(span)): Stretch {
  return { from: onAxis(span, fromMs, root), to: onAxis(span, toMs, root) };
}

/** The entries of a span's series event. */
export function seriesOf(span: Span, name: string, root: Span): { at: number; size: number }[] {
  const event = span.events.find((each) => each.name === name);
  const [offsets, sizes] = [event?.attributes[ATTR.seriesOffsetsMs], event?.attributes[ATTR.seriesSizes]];
  if (!event || !Array.isArray(offsets) || !Array.isArray(sizes)) return [];
  return offsets
    .map((offsetMs, index) => ({
      at: onAxis(span, event.offsetMs + Number(offsetMs), root),
      size: Number(sizes[index]),
    }))
    .filter(({ at, size }) => Number.isFinite(at + size));
}

/** In order, with those that overlap made one. */
export function merged(stretches: readonly Stretch[]): Stretch[] {
  const result: { from: number; to: number }[] = [];
  for (const { from, to } of stretches.toSorted((a, b) => a.from - b.from)) {
    const last = result.at(-1);
    if (last && from < last.to) last.to = Math.max(last.to, to);
    else result.push({ from, to });
  }
  return result;
}

export function coveredMs(stretches: readonly Stretch[], until: number = Infinity): number {
  return merged(stretches).reduce((sum, { from, to }) => sum + Math.max(0, Math.min(to, until) - from), 0);
}
