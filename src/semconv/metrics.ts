// Lifecycle → metric samples. They are recorded whether or not the span is sampled.
import type { Attempt } from '../core/attempt.ts';
import type { Call } from '../core/call.ts';
import type { Listener } from '../core/host.ts';
import type { StreamFigures, StreamMeter } from '../meter/stream-meter.ts';
import { currentRecorder } from './destination.ts';
import { INSTRUMENTS, type Instrument } from './instruments.ts';
import { Labels } from './labels.ts';
import { ATTR } from './names.ts';
import type { Recorder, Series } from './recorder.ts';

/** The series that each open stream was counted in, so that it is taken out of the same one. */
const countedOpen = new Map<Call, Series>();

export const metricsListener: Listener = {
  callStarted: countOpen,
  callClaimed: recountOpen,
  callLocated: recountOpen,
  callEnded(call) {
    countClosed(call);
    const recorder = currentRecorder();
    if (recorder && call.kind !== 'hollow') recordCall(recorder, call);
  },
  attemptStarted: countFallback,
};

function requestLabels({ request, operation }: Call): Labels {
  return Labels.NONE.withFixed(ATTR.operationName, request.operationName)
    .with(ATTR.providerName, request.provider)
    .with(ATTR.requestModel, request.model)
    .with(ATTR.serverAddress, request.server?.address)
    .with(ATTR.serverPort, request.server?.port)
    .with(ATTR.taskType, operation.plan.taskType);
}

function countOpen(call: Call): void {
  const series = call.request.streamed ? currentRecorder()?.series(INSTRUMENTS.active, requestLabels(call)) : undefined;
  if (!series) return;
  series.record(1);
  countedOpen.set(call, series);
}

function recountOpen(call: Call): void {
  countClosed(call);
  countOpen(call);
}

function countClosed(call: Call): void {
  countedOpen.get(call)?.record(-1);
  countedOpen.delete(call);
}

function countFallback(attempt: Attempt): void {
  if (!attempt.isFallback) return;
  const { lastCall, ending } = attempt.afterFailureOf!;
  const labels = requestLabels(lastCall).with(ATTR.errorType, (lastCall.ending?.failure ?? ending?.failure)?.type);
  currentRecorder()?.series(INSTRUMENTS.fallbacks, labels).record(1);
}

function recordCall(recorder: Recorder, call: Call): void {
  const { reading, cost, meter, figures } = call;
  const { usage } = reading;
  const ending = call.ending!;
  const labels = requestLabels(call).with(ATTR.responseModel, reading.model);
  const withError = labels.with(ATTR.errorType, ending.failure?.type);

  recordSeconds(recorder, INSTRUMENTS.duration, withError, call.latencyMs);
  if (usage?.input !== undefined)
    recorder.series(INSTRUMENTS.tokens, labels.withFixed(ATTR.tokenType, 'input')).record(usage.input);
  if (usage?.output !== undefined)
    recorder.series(INSTRUMENTS.tokens, labels.withFixed(ATTR.tokenType, 'output')).record(usage.output);
  if (usage?.cacheRead !== undefined) recorder.series(INSTRUMENTS.cacheReadTokens, labels).record(usage.cacheRead);
  if (cost) recorder.series(INSTRUMENTS.cost, labels.withFixed(ATTR.costSource, cost.source)).record(cost.usd);
  if (!meter || !figures) return;

  recordProviderTiming(recorder, labels, meter, figures);
  const withEnding = withError
    .withFixed(ATTR.termination, ending.termination)
    .withFixed(ATTR.endReason, ending.reason)
    .with(ATTR.consumerBound, figures.consumerBound);
  recorder.series(INSTRUMENTS.ended, withEnding).record(1);
}

/** These describe the provider, so they take no sample that a late consumer inflated. */
function recordProviderTiming(recorder: Recorder, labels: Labels, meter: StreamMeter, figures: StreamFigures): void {
  if (!meter.firstChunkInflated) recordSeconds(recorder, INSTRUMENTS.firstChunk, labels, figures.firstChunkMs);
  if (!meter.ttftInflated) recordSeconds(recorder, INSTRUMENTS.ttft, labels, figures.ttftMs);
  recordSeconds(recorder, INSTRUMENTS.maxStall, labels, figures.maxStallMs);

  const { gaps } = meter;
  if (gaps.count === 0) return;
  const series = recorder.series(INSTRUMENTS.gap, labels);
  for (let i = 0; i < gaps.count; i++) if (!gaps.isInflated(i)) series.record(gaps.at(i) / 1000);
}

function recordSeconds(recorder: Recorder, instrument: Instrument, labels: Labels, ms: number | undefined): void {
  if (ms !== undefined) recorder.series(instrument, labels).record(ms / 1000);
}
