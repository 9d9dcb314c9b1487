// The stretches that the timeline shades.
import { ATTR, SPAN_EVENT } from '../../../semconv/names.ts';
import { NOTABLE_STALL_MS } from '../../report/verdict.ts';
import type { Band, Chunk, Stretch } from '../api.ts';
import { firstFrom } from '../sorted.ts';
import { numberIn, textIn, type Span } from '../span.ts';
import { isStall, isTool, type Entry } from './entries.ts';
import { coveredMs, merged, seriesOf, stretchOf } from './stretches.ts';

/** A gap this close to a call's `max_stall_ms` is that stall. */
const SAME_STALL_MS = 50;

export function bandsOf(entry: Entry, chunks: readonly Chunk[], arrivals: readonly number[]): Band[] {
  const { root, members, durationMs } = entry;
  const blocks = merged(
    members
      .flatMap((span) => seriesOf(span, SPAN_EVENT.blocks, root))
      .map(({ at, size }) => ({ from: at, to: at + size })),
  );
  const bands: Band[] = [
    ...setUpBands(members, root),
    ...members.filter(isTool).map((span): Band => {
      return { ...stretchOf(span, root), kind: 'tool', label: `tool ${textIn(span, ATTR.toolName) ?? ''}`.trim() };
    }),
    ...stallsOf(entry, arrivals, blocks).map((stall): Band => ({ ...stall, kind: 'stall', label: 'provider stalled' })),
    ...blocks.map((block): Band => ({ ...block, kind: 'blocked', label: 'process blocked' })),
  ];
  const outcome = root.attributes[ATTR.deliveryOutcome];
  const held = outcome === 'buffered' && heldStretch(root, chunks);
  if (held) bands.push({ ...held, kind: 'held', label: 'text held back' });
  if (outcome === 'client_left')
    bands.push({ from: stretchOf(root, root).to, to: durationMs, kind: 'left', label: 'user has left' });
  return bands.toSorted((a, b) => a.from - b.from);
}

/** Connecting, retries and fallbacks. */
export function setUpBands(spans: readonly Span[], root: Span): Band[] {
  return [...new Set(spans)].flatMap((span) => {
    const bands: Band[] = [];
    const retries = span.events.filter(({ name }) => name === SPAN_EVENT.retry);
    const retryMs = numberIn(span, ATTR.retryMs) ?? retries.at(-1)?.offsetMs ?? 0;
    const refusals = retries.map(({ attributes }) => attributes[ATTR.httpStatus] ?? attributes[ATTR.errorType]);
    const label = `retries after ${refusals.join(', ') || 'a failed try'}`;
    if (retryMs > 0) bands.push({ ...stretchOf(span, root, 0, retryMs), kind: 'retry', label });
    const connectMs = numberIn(span, ATTR.connectMs);
    if (connectMs)
      bands.push({ ...stretchOf(span, root, retryMs, retryMs + connectMs), kind: 'connect', label: 'connecting' });
    let failedFromMs = 0;
    for (const { name, offsetMs, attributes } of span.events) {
      if (name !== SPAN_EVENT.fallback) continue;
      const way = `fallback ${attributes[ATTR.fallbackFrom]} → ${attributes[ATTR.fallbackTo]}`;
      bands.push({ ...stretchOf(span, root, failedFromMs, offsetMs), kind: 'fallback', label: way });
      failedFromMs = offsetMs;
    }
    return bands;
  });
}

/** The stalls that spans report, and the gaps between arrivals that a call's `max_stall_ms` bears out. */
function stallsOf({ root, members, calls }: Entry, arrivals: readonly number[], blocks: readonly Stretch[]): Stretch[] {
  const silences = arrivals.flatMap((from, index) => {
    const to = arrivals[index + 1] ?? Infinity;
    return to - from >= NOTABLE_STALL_MS ? { from, to } : [];
  });
  // A stall's span ends when it was noticed, so it is drawn on to its call's next arrival.
  const reported = members.filter(isStall).map((span) => {
    const { from, to } = stretchOf(span, root);
    const callEnd = stretchOf(calls.find(({ id }) => id === span.parentId) ?? span, root).to;
    const next =
      arrivals.length > 0 ? Math.min(arrivals[firstFrom(arrivals, from + SAME_STALL_MS)] ?? Infinity, callEnd) : to;
    return { from, to: Math.max(to, next) };
  });
  const proven = calls.flatMap((call) => {
    const maxStallMs = numberIn(call, ATTR.maxStallMs) ?? 0;
    if (maxStallMs < NOTABLE_STALL_MS) return [];
    const output = stretchOf(call, root);
    // Behind a slow consumer's full buffers, a gap between arrivals is not the provider's.
    const leastMs = call.attributes[ATTR.consumerBound] === true ? maxStallMs - SAME_STALL_MS : NOTABLE_STALL_MS;
    const firstOutputAt = output.from + (numberIn(call, ATTR.ttftMs) ?? 0);
    return silences
      .map(({ from, to }) => ({ from, to: Math.min(to, output.to) }))
      .filter((silence) => {
        const heardMs = coveredMs([silence, ...blocks]) - coveredMs(blocks);
        const isAfterOutput = silence.from >= output.from && silence.to > firstOutputAt;
        return isAfterOutput && heardMs >= leastMs && heardMs <= maxStallMs + SAME_STALL_MS;
      });
  });
  return merged([...reported, ...proven]);
}

/** The longest wait of text for a write. */
function heldStretch(root: Span, chunks: readonly Chunk[]): Stretch | undefined {
  const waits = chunks.flatMap(({ arrived, read, written: to }) =>
    to === undefined ? [] : { from: (read ?? arrived)!, to },
  );
  if (waits.length > 0)
    return waits.reduce((longest, wait) => (wait.to - wait.from > longest.to - longest.from ? wait : longest));
  const [to, delayMs] = [numberIn(root, ATTR.deliveryTtftMs), numberIn(root, ATTR.deliveryMaxDelayMs)];
  return to !== undefined && delayMs !== undefined && delayMs <= to ? { from: to - delayMs, to } : undefined;
}
