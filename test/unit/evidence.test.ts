// The table of endings: how a layer stopped, what it saw and how the layer beneath it ended.
import { APIError } from 'openai';
import { expect, test } from 'vitest';
import * as endings from '../../src/core/ending.ts';
import { endingOfError, endingOfErrorFrame } from '../../src/core/error-endings.ts';
import { COMPLETED, decideEnding, DRAINED, threw } from '../../src/core/evidence.ts';

const { ABANDONED, CONSUMER_CLOSED, FINISHED, SHUTDOWN, SIGNALLED, TIMED_OUT, TRUNCATED } = endings;
const left = (ending) => ({ kind: 'interrupted', ending });
const errorFrame = endingOfError({ type: 'overloaded_error' });
const reset = endingOfError({ code: 'ECONNRESET' });
const abortError = threw(new DOMException('stop', 'AbortError'));
const wrapped = threw(new RangeError('wrapped'));
const relayed = (ending) => ({ ending, isSameStream: true });
const earlier = (ending) => ({ ending, isSameStream: false });

test.each([
  ['a finish', DRAINED, { expectsFinish: true, hasFinished: true }, 'finished'],
  ['no finish where one is due', DRAINED, { expectsFinish: true }, 'truncated'],
  ['no finish where none is due', DRAINED, {}, 'finished'],
  ['fewer choices than asked for', DRAINED, { expectsFinish: true, hasFinishedAllSeen: true }, 'finished'],
  ['an abort between two choices', DRAINED, { hasFinishedAllSeen: true, abort: SIGNALLED }, 'signal'],
  ['an abort that the client swallows', DRAINED, { expectsFinish: true, abort: SIGNALLED }, 'signal'],
  ["an abort of the client's own controller", DRAINED, { clientAbort: SIGNALLED }, 'signal'],
  ['an abort after the finish', DRAINED, { hasFinished: true, abort: SIGNALLED }, 'finished'],
  ['an error frame after a finish reason', DRAINED, { hasFinished: true, errorFrame }, 'provider_error'],
  ['a whole response', COMPLETED, { expectsFinish: true, abort: SIGNALLED }, 'finished'],
  ['a whole response that holds an error', COMPLETED, { errorFrame }, 'provider_error'],
  ['a break', left(CONSUMER_CLOSED), {}, 'consumer_closed'],
  ['a break after the finish', left(CONSUMER_CLOSED), { hasFinished: true }, 'finished'],
  ['a break after an error frame', left(CONSUMER_CLOSED), { errorFrame }, 'provider_error'],
  ['a stream dropped after an abort', left(ABANDONED), { abort: SIGNALLED }, 'signal'],
  ['an exit', left(SHUTDOWN), {}, 'shutdown'],
  ['an error, after which the client aborts itself', wrapped, { clientAbort: SIGNALLED }, 'provider_error'],
  ["an abort that throws the app's own reason", wrapped, { abort: SIGNALLED }, 'signal'],
  ["a library's deadline", abortError, { abort: TIMED_OUT }, 'transport_error'],
  ["a client's timeout that throws an abort", abortError, { abortsOnTimeout: true }, 'transport_error'],
  ['an abort thrown after the finish', abortError, { hasFinished: true }, 'finished'],
  ['an error thrown after the finish', wrapped, { hasFinished: true }, 'provider_error'],
])('%s', (_, stop, evidence, reason) => {
  expect(decideEnding(stop, evidence).reason).toBe(reason);
});

test.each([
  ['an adapter ends quietly on a cut stream', DRAINED, relayed(TRUNCATED), 'truncated'],
  ['an adapter ends quietly on an abort', DRAINED, relayed(SIGNALLED), 'signal'],
  ['an adapter leaves its stream, having had enough', DRAINED, relayed(CONSUMER_CLOSED), 'finished'],
  ['the consumer leaves after the provider has finished', left(CONSUMER_CLOSED), relayed(FINISHED), 'finished'],
  ['the consumer leaves between two calls', left(CONSUMER_CLOSED), earlier(FINISHED), 'consumer_closed'],
  ['the consumer leaves a stream that has failed', left(CONSUMER_CLOSED), earlier(reset), 'transport_error'],
  ['the app aborts while a retry is due', left(SIGNALLED), earlier(reset), 'signal'],
  ['an adapter wraps an abort', wrapped, earlier(SIGNALLED), 'signal'],
  ['an adapter fails on a good response', wrapped, earlier(FINISHED), 'provider_error'],
  ['the layer beneath is still open', left(SHUTDOWN), relayed(undefined), 'shutdown'],
])('%s', (_, stop, beneath, reason) => {
  expect(decideEnding(stop, {}, beneath).reason).toBe(reason);
});

test("a wrapped error keeps its own type, and takes the wire's reason", () => {
  expect(decideEnding(wrapped, {}, earlier(reset))).toMatchObject({
    reason: 'transport_error',
    failure: { type: 'RangeError' },
  });
});

test.each([{ code: 'ECONNRESET' }, { name: 'AbortError' }, { code: 'ETIMEDOUT' }])(
  "the error frame %j is the provider's error, as data and as a client throws it",
  (frame) => {
    const thrown = new APIError(undefined, frame, undefined, new Headers());
    expect([endingOfErrorFrame(frame).reason, endingOfError(thrown).reason]).toEqual([
      'provider_error',
      'provider_error',
    ]);
  },
);

test('an error that a library passes on as a chunk keeps its own meaning', () => {
  expect(endingOfErrorFrame(Object.assign(new Error('reset'), { code: 'ECONNRESET' })).reason).toBe('transport_error');
});
