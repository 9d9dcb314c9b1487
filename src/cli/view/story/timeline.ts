// An entry → what is drawn on its time axis.
import { ATTR } from '../../../semconv/names.ts';
import { milliseconds } from '../../report/format.ts';
import { LANES, type Bar, type Lane, type Timeline } from '../api.ts';
import { firstFrom } from '../sorted.ts';
import { durationOf, numberIn, type Span } from '../span.ts';
import { bandsOf } from './bands.ts';
import { followChunks, isSocketOnly } from './chunks.ts';
import { isRequest, modelOf, type Entry } from './entries.ts';
import { describeError } from './explain.ts';
import { stretchOf } from './stretches.ts';

export function timelineOf(entry: Entry): Timeline {
  const { root, calls, asks, durationMs } = entry;
  const { chunks, ticks } = followChunks(entry);
  const bars = [
    ...calls.flatMap((call) => providerBars(call, root, ticks.arrived)),
    ...asks.flatMap((ask) => readBar(ask, root)),
    ...(ticks.written.length === 0 ? writtenBar(root) : []),
  ];
  const isBlank = (lane: Lane): boolean => ticks[lane].length === 0 && !bars.some((bar) => bar.lane === lane);
  return {
    durationMs,
    chunks,
    ticks,
    bars,
    blanks: Object.fromEntries(LANES.filter(isBlank).map((lane) => [lane, whyBlank(lane, entry)])),
    bands: bandsOf(entry, chunks, ticks.arrived),
    failures: calls
      .filter(({ hasFailed }) => hasFailed)
      .map((call) => ({ at: stretchOf(call, root).to, label: describeError(call) })),
  };
}

/** The wait for the last try's response, and the response itself where its arrivals are not known. */
function providerBars(call: Span, root: Span, arrivals: readonly number[]): Bar[] {
  if (call.isHanging) return [];
  const sentMs = (numberIn(call, ATTR.retryMs) ?? 0) + (numberIn(call, ATTR.connectMs) ?? 0);
  const { from, to } = stretchOf(call, root, sentMs);
  const headersAt = stretchOf(call, root, numberIn(call, ATTR.headersMs) ?? durationOf(call)).from;
  const arrival = arrivals[firstFrom(arrivals, headersAt)] ?? Infinity;
  const wait: Bar = {
    lane: 'arrived',
    from,
    to: arrival <= to ? arrival : headersAt,
    isWait: true,
    label: `waiting for ${modelOf(call)}`,
  };
  if (arrival <= to || headersAt >= to) return [wait];
  const stallMs = numberIn(call, ATTR.maxStallMs);
  const label = `response open${stallMs === undefined ? '' : `, longest silence ${milliseconds(stallMs)}`}`;
  return [wait, { lane: 'arrived', from: headersAt, to, isWait: false, label }];
}

function readBar(ask: Span, root: Span): Bar[] {
  const [fromMs, toMs] = [numberIn(ask, ATTR.ttftMs), numberIn(ask, ATTR.streamDurationMs)];
  if (ask.chunks.length > 0 || fromMs === undefined || isSocketOnly(ask)) return [];
  const label = `${numberIn(ask, ATTR.chunkCount)} chunks`;
  return [{ ...stretchOf(ask, root, fromMs, toMs), lane: 'read', isWait: false, label }];
}

function writtenBar(root: Span): Bar[] {
  const fromMs = numberIn(root, ATTR.deliveryTtftMs);
  const label = String(root.attributes[ATTR.deliveryOutcome]).replace('_', ' ');
  return fromMs === undefined ? [] : [{ ...stretchOf(root, root, fromMs), lane: 'written', isWait: false, label }];
}

function whyBlank(lane: Lane, { root, mainAsk }: Entry): string {
  if (root.isHanging) return lane === 'arrived' ? '' : 'Known once the call has ended';
  if (lane === 'written' && !isRequest(root)) return 'Under no HTTP request, or one that is still open';
  if (!(ATTR.chunkCount in mainAsk.attributes)) return 'Not streamed';
  if (lane === 'written') return 'No text was written';
  return ATTR.ttftMs in mainAsk.attributes ? 'Not seen: this call was measured at the socket' : 'No output came';
}
