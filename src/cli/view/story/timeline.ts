// An entry → what is drawn on its time axis.
import { ATTR } from '../../../semconv/names.ts';
import { MARKS, milliseconds } from '../../report/format.ts';
import { LANES, type Bar, type Lane, type Timeline } from '../api.ts';
import { durationOf, numberIn, type Span } from '../span.ts';
import { bandsOf } from './bands.ts';
import { arrivalsOf, followChunks, isSocketOnly } from './chunks.ts';
import { describeError, terminationOf } from './endings.ts';
import { isRequest, modelOf, type Entry } from './entries.ts';
import { onAxis, stretchOf } from './stretches.ts';

export function timelineOf(entry: Entry): Timeline {
  const { root, calls, operations, lastEndMs } = entry;
  const { chunks, ticks } = followChunks(entry);
  const bars = [
    ...calls.flatMap((call) => providerBars(call, entry)),
    ...operations.flatMap((operation) => readBar(operation, root)),
    ...(ticks.written.length === 0 ? writtenBar(root) : []),
  ];
  const isBlank = (lane: Lane): boolean => ticks[lane].length === 0 && !bars.some((bar) => bar.lane === lane);
  return {
    durationMs: lastEndMs,
    chunks,
    ticks,
    bars,
    blanks: Object.fromEntries(LANES.filter(isBlank).map((lane) => [lane, whyBlank(lane, entry)])),
    bands: bandsOf(entry, chunks),
    failures: calls
      .filter(({ hasFailed }) => hasFailed)
      .map((call) => ({ at: stretchOf(call, root).to, label: `${describeError(call)} ${MARKS[terminationOf(call)]}` })),
  };
}

/** The last try's wait for its first output, and the rest of the response where no arrival is known. */
function providerBars(call: Span, entry: Entry): Bar[] {
  const { root } = entry;
  if (call.isHanging) return [];
  const sentMs = (numberIn(call, ATTR.retryMs) ?? 0) + (numberIn(call, ATTR.connectMs) ?? 0);
  const { from, to } = stretchOf(call, root, sentMs);
  const arrivals = arrivalsOf(call, entry);
  const hasArrivals = arrivals.length > 0;
  // A late reader's TTFT is not the provider's, so an earlier arrival of text, or else the headers, come first.
  const isTrusted = hasArrivals || call.attributes[ATTR.bottleneck] === 'provider';
  const outputMs = numberIn(call, isTrusted ? ATTR.ttftMs : ATTR.headersMs) ?? durationOf(call);
  const outputAt = Math.min(onAxis(call, outputMs, root), arrivals.find(({ size }) => size > 0)?.at ?? Infinity);
  const wait: Bar = { lane: 'arrived', from, to: outputAt, isWait: true, label: `waiting for ${modelOf(call)}` };
  if (hasArrivals || !(ATTR.ttftMs in call.attributes)) return [wait];
  const stallMs = numberIn(call, ATTR.maxStallMs);
  const label = `streaming${stallMs === undefined ? '' : `, longest silence ${milliseconds(stallMs)}`}`;
  return [wait, { lane: 'arrived', from: outputAt, to, isWait: false, label }];
}

function readBar(operation: Span, root: Span): Bar[] {
  const [fromMs, toMs] = [numberIn(operation, ATTR.ttftMs), numberIn(operation, ATTR.streamDurationMs)];
  if (operation.chunks.length > 0 || fromMs === undefined || isSocketOnly(operation)) return [];
  const label = `${numberIn(operation, ATTR.chunkCount)} chunks`;
  return [{ ...stretchOf(operation, root, fromMs, toMs), lane: 'read', isWait: false, label }];
}

function writtenBar(root: Span): Bar[] {
  const fromMs = numberIn(root, ATTR.deliveryTtftMs);
  const label = String(root.attributes[ATTR.deliveryOutcome]).replace('_', ' ');
  return fromMs === undefined ? [] : [{ ...stretchOf(root, root, fromMs), lane: 'written', isWait: false, label }];
}

function whyBlank(lane: Lane, { root, answering }: Entry): string {
  if (root.isHanging) return lane === 'arrived' ? '' : 'Known once the call has ended';
  if (lane === 'written' && !isRequest(root)) return 'Under no HTTP request, or one that is still open';
  if (!(ATTR.chunkCount in answering.attributes)) return 'Not streamed';
  if (lane === 'written') return 'No text was written';
  return ATTR.ttftMs in answering.attributes ? 'Not seen: this call was measured at the socket' : 'No output came';
}
