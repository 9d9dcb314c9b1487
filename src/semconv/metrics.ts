// Core → metric samples. They are recorded whether or not the span is sampled.
import type { Ending } from '../core/ending.ts';
import type { Listener } from '../core/host.ts';
import type { AttemptView, CallView } from '../core/views.ts';
import { Stamp } from '../support/stamp.ts';
import { recordDelivery, recordUnreadCost } from './delivery.ts';
import type { Destination } from './destination.ts';
import { recordServed } from './http-server.ts';
import { INSTRUMENTS } from './instruments.ts';
import { Labels } from './labels.ts';
import { ATTR } from './names.ts';
import type { Recorder, Series } from './recorder.ts';

/** The series that an open stream was counted in, so that it is taken out of the same one. */
class CountedOpen extends Stamp {
  #series: Series | undefined;

  static move(call: CallView, to: Series | undefined): void {
    const counted = #series in call ? call : new CountedOpen(call);
    counted.#series?.record(-1);
    to?.record(1);
    counted.#series = to;
  }
}

function countClosed(call: CallView): void {
  CountedOpen.move(call, undefined);
}

export function metricsListener(destination: Destination): Listener {
  function countOpen(call: CallView): void {
    CountedOpen.move(
      call,
      call.request.streamed ? destination.recorder?.series(INSTRUMENTS.active, requestLabels(call)) : undefined,
    );
  }

  return {
    callStarted: countOpen,
    callDescribed: countOpen,
    callDelegated: countClosed,
    callEnded(call) {
      const { recorder } = destination;
      countClosed(call);
      if (recorder) recordCall(recorder, call, call.ending);
    },
    callRetried(call) {
      const { status, errorType } = call.refusals.at(-1)!;
      const labels = requestLabels(call).with(ATTR.httpStatus, status).with(ATTR.errorType, errorType);
      destination.recorder?.series(INSTRUMENTS.retries, labels).record(1);
    },
    gapsMeasured: (call) => recordGaps(destination.recorder, responseLabels(call), call),
    requestServed(served) {
      if (served.ownsSpan) recordServed(destination.recorder, served);
      recordDelivery(destination.recorder, served);
    },
    attemptStarted: (attempt) => countFallback(destination.recorder, attempt),
  };
}

export function requestLabels(call: CallView): Labels {
  const { request } = call;
  const invocation = call.origin.scope?.invocation;
  const worked = call.wasServed;
  const labels = Labels.NONE.with(ATTR.operationName, request.operationName, worked)
    .with(ATTR.providerName, request.provider, worked)
    .with(ATTR.requestModel, request.model, worked)
    .with(ATTR.serverAddress, request.server?.address, worked)
    .with(ATTR.serverPort, request.server?.port, worked)
    .with(ATTR.taskType, call.taskType, worked);
  return invocation ? invocation.labels.reduce((all, [name, value]) => all.with(name, value, worked), labels) : labels;
}

function responseLabels(call: CallView): Labels {
  return requestLabels(call).with(ATTR.responseModel, call.response.reading.model, call.wasServed);
}

function countFallback(recorder: Recorder | undefined, { isFallback, afterFailureOf: failed }: AttemptView): void {
  if (!isFallback || !failed) return;
  const failure = failed.lastCall.ending?.failure ?? failed.ending?.failure;
  recorder?.series(INSTRUMENTS.fallbacks, requestLabels(failed.lastCall).with(ATTR.errorType, failure?.type)).record(1);
}

function recordCall(recorder: Recorder, call: CallView, ending: Ending): void {
  const { cost, response } = call;
  const { usage } = response.reading;
  const labels = responseLabels(call);
  const withError = labels.with(ATTR.errorType, ending.failure?.type);

  const withStatus = withError.with(ATTR.httpStatus, ending.failure?.status);
  recorder.recordSeconds(INSTRUMENTS.duration, withStatus, call.endedAt - call.startedAt);
  if (usage?.input !== undefined)
    recorder.series(INSTRUMENTS.tokens, labels.with(ATTR.tokenType, 'input')).record(usage.input);
  if (usage?.output !== undefined)
    recorder.series(INSTRUMENTS.tokens, labels.with(ATTR.tokenType, 'output')).record(usage.output);
  if (usage?.cacheRead !== undefined) recorder.series(INSTRUMENTS.cacheReadTokens, labels).record(usage.cacheRead);
  if (cost) recorder.series(INSTRUMENTS.cost, labels.with(ATTR.costSource, cost.source)).record(cost.usd);
  recordUnreadCost(recorder, call);
  if (!response.figures) return;

  const { provider, consumerBound, localDelayMs, bottleneck } = response.figures;
  recorder.recordSeconds(INSTRUMENTS.firstChunk, labels, provider.firstChunkMs);
  recorder.recordSeconds(INSTRUMENTS.ttft, labels, provider.ttftMs);
  recorder.recordSeconds(INSTRUMENTS.maxStall, labels, provider.maxStallMs);
  recorder.recordSeconds(INSTRUMENTS.localDelay, labels, localDelayMs);
  recordGaps(recorder, labels, call);
  const withEnding = withError
    .with(ATTR.termination, ending.termination)
    .with(ATTR.endReason, ending.reason)
    .with(ATTR.consumerBound, consumerBound)
    .with(ATTR.bottleneck, bottleneck);
  recorder.series(INSTRUMENTS.ended, withEnding).record(1);
}

function recordGaps(recorder: Recorder | undefined, labels: Labels, { response: { gapSamples } }: CallView): void {
  if (!recorder || gapSamples.length === 0) return;
  const series = recorder.series(INSTRUMENTS.gap, labels);
  for (let i = 0; i < gapSamples.length; i++) series.record(gapSamples[i]! / 1000);
}
