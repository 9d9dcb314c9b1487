// Timing logic on a fake clock: the meter takes each time as an argument.
import { array, assert, boolean, integer, property, record } from 'fast-check';
import { describe, expect, test } from 'vitest';
import { INSTRUMENTS } from '../../src/semconv/instruments.ts';
import { Counts } from '../../src/sdk/metrics/counts.ts';
import { LoopMeter } from '../../src/meter/loop-meter.ts';
import { StreamMeter } from '../../src/meter/stream-meter.ts';

/** Each step is a hold by the consumer, then a wait for the source, then a chunk. */
function play(steps, { thenHold = 0, thenWait, isBuffered } = {}) {
  let at = 1000;
  const meter = new StreamMeter(at, new LoopMeter(() => 0));
  for (const { hold = 0, wait = 0, output = true, text = output } of steps) {
    meter.pulls.pulled((at += hold));
    meter.received((at += wait), output, text);
  }
  at += thenHold;
  if (thenWait !== undefined) meter.pulls.pulled(at);
  const figures = meter.stop(at + (thenWait ?? 0), isBuffered);
  const { maxStallMs, outputSpanMs } = figures.provider;
  return { ...figures, maxStallMs, outputSpanMs, sampled: meter.arrivals.gapSamples };
}
const times = (count, step) => Array.from({ length: count }, () => step);

test('TTFT is the first output, not the first frame or the first text', () => {
  const steps = [{ wait: 100, output: false }, { wait: 200.25, text: false }, { wait: 50 }, { wait: 5, output: false }];
  expect(play(steps)).toMatchObject({
    firstChunkMs: 100,
    ttftMs: 300.25,
    firstTextMs: 350.25,
    durationMs: 355.25,
    chunkCount: 4,
    p50Ms: 50,
    outputSpanMs: 50,
  });
});

test('a figure that was not measured is absent', () => {
  expect(play([], { thenWait: 9 })).toMatchObject({
    firstChunkMs: undefined,
    ttftMs: undefined,
    durationMs: undefined,
    maxStallMs: undefined,
    providerWaitMs: 9,
  });
  expect(play([{ wait: 1, output: false }, { wait: 1 }])).toMatchObject({ p50Ms: undefined, p99Ms: undefined });
});

test("a stall counts after first output, unfinished or not, and never includes the consumer's time", () => {
  expect(play([{ wait: 900 }, { hold: 500, wait: 30 }]).maxStallMs).toBe(30);
  expect(play([{ wait: 900 }, { wait: 30 }], { thenWait: 400 }).maxStallMs).toBe(400);
  expect(play([{ wait: 900 }, { wait: 30 }], { thenHold: 400 })).toMatchObject({ maxStallMs: 30, consumerHoldMs: 400 });
});

test('pulls that overlap count their wait once', () => {
  const meter = new StreamMeter(0, new LoopMeter(() => 0));
  meter.pulls.pulled(0);
  meter.pulls.pulled(1);
  meter.received(10, true, true);
  meter.received(30, true, true);
  expect(meter.stop(30)).toMatchObject({ providerWaitMs: 30, consumerHoldMs: 0, provider: { maxStallMs: 20 } });
});

describe('a late consumer', () => {
  test.each([
    ['is slow on every chunk', times(20, { hold: 40, wait: 0.1 }), true],
    [
      'blocks for long on every twentieth',
      times(5, [...times(19, { wait: 0.1 }), { hold: 200, wait: 0.1 }]).flat(),
      true,
    ],
    ['reads a burst quickly', times(200, { hold: 0.1, wait: 0.1 }), false],
    [
      'pauses once in a long stream',
      [...times(50, { wait: 10 }), { hold: 3000, wait: 0.1 }, ...times(50, { wait: 10 })],
      false,
    ],
    ['pauses briefly in a short stream', [{ wait: 10 }, { hold: 8, wait: 0.1 }, { wait: 10 }], false],
    ['pauses for most of a short stream', [{ wait: 10 }, { hold: 800, wait: 0.1 }, { wait: 0.1 }], true],
    ['is slow, but the provider is slower', times(20, { hold: 10, wait: 40 }), false],
  ])('that %s: consumer_bound is %3$s', (_, steps, expected) => {
    expect(play([{ wait: 300 }, ...steps]).consumerBound).toBe(expected);
  });

  test("adds nothing to the provider's gap samples, though the span shows what it felt", () => {
    const { sampled, p99Ms } = play([{ wait: 300 }, { wait: 10 }, { hold: 80, output: false }, {}, { wait: 12 }]);
    expect([sampled, p99Ms]).toEqual([[10, 12], 80]);
  });

  test('that starts when the whole stream is waiting is bound, and gives no rate', () => {
    const backlog = times(50, { wait: 0.1 });
    expect(play([{ hold: 900, wait: 1 }, ...backlog])).toMatchObject({ consumerBound: true, outputSpanMs: undefined });
    expect(play([{ wait: 300 }, { hold: 900 }, ...backlog])).toMatchObject({
      consumerBound: false,
      outputSpanMs: undefined,
    });
  });

  test('spoils the TTFT sample only if the first output was waiting for it', () => {
    expect(play([{ hold: 500, wait: 4, output: false }, {}]).provider).toMatchObject({
      firstChunkMs: undefined,
      ttftMs: undefined,
    });
    expect(play([{ hold: 50, output: false }, { wait: 200 }]).provider).toMatchObject({
      firstChunkMs: undefined,
      ttftMs: 250,
    });
  });
});

test('percentiles are exact nearest ranks, and wait and hold add up to the whole', () => {
  const step = record({ hold: integer({ min: 0, max: 400 }), wait: integer({ min: 0, max: 4000 }), output: boolean() });
  assert(
    property(array(step, { maxLength: 300, size: 'max' }), (quarters) => {
      const steps = quarters.map(({ hold, wait, output }) => ({ hold: hold / 4, wait: wait / 4, output }));
      let at = 0;
      const outputTimes = steps.map(({ hold, wait }) => (at += hold + wait)).filter((_, index) => steps[index].output);
      const gaps = outputTimes
        .slice(1)
        .map((time, index) => time - outputTimes[index])
        .toSorted((a, b) => a - b);
      const rank = (percent) => gaps.find((_, index) => (index + 1) * 100 >= percent * gaps.length);
      const figures = play(steps);
      expect([figures.ttftMs, figures.p50Ms, figures.p99Ms]).toEqual([outputTimes[0], rank(50), rank(99)]);
      expect(figures.providerWaitMs + figures.consumerHoldMs).toBe(at);
    }),
  );
});

test('gaps of 2, 5, 20 and 200 ms fall in different buckets', () => {
  const counts = new Counts(INSTRUMENTS.gap.buckets);
  for (const ms of [2, 5, 20, 200]) counts.record(ms / 1000);
  expect(counts.buckets.filter(Boolean)).toEqual([1, 1, 1, 1]);
});

test.each([
  [1500, true],
  [50, undefined],
])('where a library reads ahead, a consumer that starts %i ms late has consumerBound %s', (hold, consumerBound) => {
  const steps = [...times(10, { wait: 5 }), { hold }, ...times(50, { wait: 5 })];
  expect(play(steps, { isBuffered: true }).consumerBound).toBe(consumerBound);
});
