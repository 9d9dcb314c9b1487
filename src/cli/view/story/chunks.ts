// Follows each chunk through the three lanes.
import { ATTR, SPAN_EVENT } from '../../../semconv/names.ts';
import type { Chunk, Lane } from '../api.ts';
import { firstFrom, inOrder } from '../sorted.ts';
import { numberIn, type Span } from '../span.ts';
import type { Entry } from './entries.ts';
import { onAxis, seriesOf, stretchOf } from './stretches.ts';

/** Times are rounded on their way here. */
const ROUNDING_MS = 0.01;
/** After its text, a response may end with a few more frames, or with many at once. */
const MAX_CLOSING_WRITES = 5;
const CLOSING_MS = 20;

export function followChunks(entry: Entry): { chunks: Chunk[]; ticks: Record<Lane, number[]> } {
  const { root, members, calls } = entry;
  const writes = seriesOf(root, SPAN_EVENT.writes, root).map(({ at }) => at);
  const chunks = members.flatMap((span) => withWrites(chunksOf(span, entry), span, writes, root));
  const frames = calls.flatMap((call) => seriesOf(call, SPAN_EVENT.arrivals, root)).map(({ at }) => at);
  const arrived = inOrder([...frames, ...chunks.map((chunk) => chunk.arrived)]);
  return { chunks, ticks: { arrived, read: inOrder(chunks.map(({ read }) => read)), written: inOrder(writes) } };
}

/** One call's own arrivals, in order, with the characters of text in each. */
export function arrivalsOf(call: Span, { root, operations, callsOf }: Entry): { at: number; size: number }[] {
  const frames = seriesOf(call, SPAN_EVENT.arrivals, root);
  const operation = operations.find((each) => callsOf(each).includes(call));
  if (frames.length > 0 || !operation) return frames;
  const { from, to } = stretchOf(call, root);
  const consumed = call.chunks.length > 0 ? call : operation;
  return consumed.chunks
    .map(({ arrivedMs = NaN, chars }) => ({ at: onAxis(consumed, arrivedMs, root), size: chars }))
    .filter(({ at }) => at >= from && at <= to + ROUNDING_MS);
}

/** A call that only the socket saw is timed at arrival, and has no consumer's figures. */
export function isSocketOnly(span: Span): boolean {
  const hasPulls = ATTR.consumerHoldMs in span.attributes || ATTR.providerChain in span.attributes;
  return !hasPulls && span.chunks.every(({ pulledMs, arrivedMs }) => pulledMs === arrivedMs);
}

function chunksOf(span: Span, entry: Entry): Omit<Chunk, 'written'>[] {
  if (span.chunks.length === 0) return [];
  const { root } = entry;
  const arrivalOfText = textArrivals(span, entry);
  const isRead = !isSocketOnly(span);
  return span.chunks.map(({ pulledMs, arrivedMs, chars, text }, index) => {
    const pulled = onAxis(span, pulledMs, root);
    const matched = arrivalOfText(chars);
    const arrived =
      arrivedMs === undefined ? (matched <= pulled + ROUNDING_MS ? matched : undefined) : onAxis(span, arrivedMs, root);
    return { index, chars, text, arrived, read: isRead ? pulled : undefined };
  });
}

/**
 * A framework makes chunks of its own from the frames, so those are matched by their place in the text.
 * The function takes each chunk's length in turn, and gives when its last character arrived, or NaN.
 */
function textArrivals(operation: Span, entry: Entry): (chars: number) => number {
  const frames = entry.callsOf(operation).flatMap((call) => seriesOf(call, SPAN_EVENT.arrivals, entry.root));
  let arrivedChars = 0;
  const ends = frames.map(({ size }) => (arrivedChars += size));
  // Partial objects repeat their text, so their lengths tell no place.
  if (operation.chunks.reduce((sum, { chars }) => sum + chars, 0) > arrivedChars) return () => NaN;
  let readChars = 0;
  return (chars) => (chars > 0 ? (frames[firstFrom(ends, (readChars += chars))]?.at ?? NaN) : NaN);
}

/** A library that reads ahead hides the app's own backlog. If writes go on after its last chunk's, none can be matched. */
function withWrites(
  chunks: readonly Omit<Chunk, 'written'>[],
  span: Span,
  writes: readonly number[],
  root: Span,
): Chunk[] {
  const matched = chunks.map((chunk) => ({ ...chunk, written: writeAfter(chunk, writes, root) }));
  const lastAt = matched.findLast(({ written }) => written !== undefined)?.written ?? Infinity;
  const backlog = writes.length - firstFrom(writes, lastAt + CLOSING_MS);
  const isHidden = !(ATTR.consumerHoldMs in span.attributes) && backlog > MAX_CLOSING_WRITES;
  return isHidden ? matched.map((chunk) => ({ ...chunk, written: undefined })) : matched;
}

/** The delivery figures rule out the writes before the answer, and text that was never owed to the user. */
function writeAfter(
  { arrived, read, chars }: Omit<Chunk, 'written'>,
  writes: readonly number[],
  root: Span,
): number | undefined {
  const at = (read ?? arrived)!;
  const written = writes[firstFrom(writes, Math.max(at, numberIn(root, ATTR.deliveryTtftMs) ?? 0) - ROUNDING_MS)];
  const maxDelayMs = numberIn(root, ATTR.deliveryMaxDelayMs) ?? -Infinity;
  return chars > 0 && written !== undefined && written - at <= maxDelayMs + ROUNDING_MS ? written : undefined;
}
