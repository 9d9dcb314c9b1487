// The stretches that the timeline shades.
import { ATTR, SPAN_EVENT } from '../../../semconv/names.ts';
import type { Band, Chunk, Stretch } from '../api.ts';
import { numberIn, textIn, type Span } from '../span.ts';
import { describeError, isWorthRetrying, terminationOf } from './endings.ts';
import { isTool, modelOf, type Entry } from './entries.ts';
import { stallBands } from './stalls.ts';
import { merged, seriesOf, stretchOf } from './stretches.ts';

export function bandsOf(entry: Entry, chunks: readonly Chunk[]): Band[] {
  const { root, members, calls, durationMs } = entry;
  const blocks = blocksOf(entry);
  const bands: Band[] = [
    ...setUpBands(entry),
    ...members.filter(isTool).map((span): Band => {
      return { ...stretchOf(span, root), kind: 'tool', label: `tool ${textIn(span, ATTR.toolName) ?? ''}`.trim() };
    }),
    ...calls.flatMap((call) => stallBands(call, entry, blocks)),
    ...blocks.map((block): Band => ({ ...block, kind: 'blocked', label: 'process blocked' })),
  ];
  const outcome = root.attributes[ATTR.deliveryOutcome];
  const held = outcome === 'buffered' && heldStretch(root, chunks);
  if (held) bands.push({ ...held, kind: 'held', label: 'text held back' });
  if (outcome === 'client_left')
    bands.push({ from: stretchOf(root, root).to, to: durationMs, kind: 'left', label: 'user has left' });
  return bands.toSorted((a, b) => a.from - b.from);
}

export function blocksOf({ root, members }: Entry): Stretch[] {
  const blocks = members.flatMap((span) => seriesOf(span, SPAN_EVENT.blocks, root));
  return merged(blocks.map(({ at, size }) => ({ from: at, to: at + size })));
}

/** Connecting, retries and fallbacks. */
export function setUpBands(entry: Entry): Band[] {
  const reported = reportedSetUp(entry);
  const isFallback = ({ from }: Stretch): boolean =>
    reported.some((band) => band.kind === 'fallback' && band.from <= from && from < band.to);
  return [...reported, ...repeatedCalls(entry).filter((band) => !isFallback(band))];
}

/** `ai`, and an app with its own back-off, try again with a new call. */
function repeatedCalls({ root, calls }: Entry): Band[] {
  return calls.flatMap((call): Band | [] => {
    if (terminationOf(call) !== 'error' || ATTR.ttftMs in call.attributes || !isWorthRetrying(call)) return [];
    const next = calls.find(
      (later) => later !== call && later.startedAt >= call.endedAt && modelOf(later) === modelOf(call),
    );
    if (!next) return [];
    const label = `retry after ${call.attributes[ATTR.httpStatus] ?? describeError(call)}`;
    return { ...stretchOf(call, root, 0, next.startedAt - call.startedAt), kind: 'retry', label };
  });
}

function reportedSetUp({ root, members }: Entry): Band[] {
  return members.flatMap((span) => {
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
