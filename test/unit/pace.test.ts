// Tokens a second, first text and gaps, on a fake clock.
import { array, assert, constantFrom, double, integer, property, record } from 'fast-check';
import { expect, test } from 'vitest';
import { STRICT_CAPTURE_POLICY } from '../../src/capture/policy.ts';
import { ResponseRecord } from '../../src/core/response.ts';
import { PaceMeter } from '../../src/meter/pace-meter.ts';
import { anthropicMessages } from '../../src/wire/anthropic.ts';
import { bedrockConverse } from '../../src/wire/bedrock.ts';
import { openAiChat } from '../../src/wire/openai-chat.ts';
import { Reading } from '../../src/wire/reading.ts';

/** Each of `deltas` is `[time, delta, choice]`. */
function streamOf(deltas, outputTokens, reasoningTokens) {
  const response = new ResponseRecord({ wire: openAiChat, streamed: true }, STRICT_CAPTURE_POLICY, 0);
  const add = (at, frame) => response.addArrived(frame, { at, heardAt: at, lateByMs: 0 });
  response.requested();
  for (const [at, delta, index = 0] of deltas) add(at, { choices: [{ index, delta }] });
  const endAt = deltas.at(-1)[0];
  add(endAt, { usage: { prompt_tokens: 9, completion_tokens: outputTokens, reasoning_tokens: reasoningTokens } });
  response.close(endAt);
  return response;
}

const every = (gapMs, count, delta, from = 100) => Array.from({ length: count }, (_, n) => [from + n * gapMs, delta]);
const WORD = { content: 'word' };
const toolInput = (text) => ({ tool_calls: [{ index: 0, function: { arguments: text } }] });

test.each([
  ['a short answer', every(20, 5, WORD), 5, undefined, 50],
  ['an answer with an unstreamed last token', every(20, 11, WORD), 12, undefined, 50],
  ['a short answer with a token that cannot be placed', every(20, 5, WORD), 6, undefined, undefined],
  ['hidden reasoning', every(20, 30, WORD), 4030, 4000, 50],
  ['a summary of the reasoning', [...every(900, 3, { reasoning: 'hm' }), ...every(20, 30, WORD, 3000)], 4030, 4000, 50],
  [
    'a summary of reasoning that is not counted',
    [...every(900, 3, { reasoning: 'hm' }), ...every(20, 30, WORD, 3000)],
    4030,
    undefined,
    undefined,
  ],
  ['streamed reasoning', [...every(20, 30, { reasoning: 'word' }), ...every(20, 2, WORD, 700)], 32, 30, 50],
  [
    'a small first chunk before large ones',
    [[100, WORD], ...every(400, 4, { content: 'word'.repeat(20) }, 500)],
    81,
    undefined,
    50,
  ],
  ['a tool call whose opening was held back', every(20, 10, toolInput('word')), 31, undefined, undefined],
  ['one burst', every(0.01, 300, WORD), 300, undefined, undefined],
  [
    'a burst and a few stragglers',
    [...every(0, 3, { content: 'word'.repeat(99) }), ...every(20, 3, WORD, 120)],
    300,
    undefined,
    undefined,
  ],
  ['several choices', every(20, 30, WORD).map(([at, delta], n) => [at, delta, n % 2]), 30, undefined, undefined],
])('the rate of %s', (_, deltas, tokens, reasoning, expected) => {
  expect(streamOf(deltas, tokens, reasoning).tokensPerSecond?.toFixed(3)).toBe(expected?.toFixed(3));
});

test.each([
  [anthropicMessages, { type: 'content_block_delta', delta: { type: 'signature_delta', signature: 's' } }],
  [anthropicMessages, { type: 'content_block_start', content_block: { type: 'redacted_thinking' } }],
  [bedrockConverse, { contentBlockDelta: { delta: { reasoningContent: { signature: 's' } } } }],
  [openAiChat, { choices: [{ delta: { reasoning_details: [{ type: 'reasoning.encrypted' }] } }] }],
])('reasoning that is neither shown nor counted leaves no rate: %#', (wire, frame) => {
  const reading = new Reading();
  wire.read(frame, reading);
  const pace = new PaceMeter();
  for (const [at] of every(20, 30)) pace.output(at, 4, 'text');
  const rates = [0, 4000].map((counted) => pace.rate(4030, counted, reading.hasSealedReasoning));
  expect(rates).toEqual([undefined, 50]);
});

test('however a steady stream is cut into chunks, its rate is within a tenth or absent', () => {
  let measured = 0;
  const stream = record({
    msPerToken: double({ min: 0.5, max: 100, noNaN: true }),
    sizes: array(integer({ min: 1, max: 40 }), { minLength: 1, maxLength: 60 }),
    maxSize: constantFrom(1, 2, 5, 40),
  });
  assert(
    property(stream, ({ msPerToken, sizes, maxSize }) => {
      let tokens = 0;
      const deltas = sizes
        .map((size) => 1 + (size % maxSize))
        .map((size) => [(tokens += size) * msPerToken, { content: 'word'.repeat(size) }]);
      const rate = streamOf(deltas, tokens).tokensPerSecond;
      measured += Number(rate !== undefined);
      return rate === undefined || Math.abs((rate * msPerToken) / 1000 - 1) <= 0.1;
    }),
    { numRuns: 2000 },
  );
  expect(measured).toBeGreaterThan(500);
});

test('reasoning in think tags is not the first text, wherever the chunks are cut', () => {
  const text = ' <think>a < b</think>\n\nYes <think>';
  assert(
    property(array(integer({ min: 1, max: text.length - 1 })), (cuts) => {
      const starts = [...new Set([0, ...cuts])].toSorted((a, b) => a - b);
      const deltas = starts.map((start, n) => [100 + start, { content: text.slice(start, starts[n + 1]) }]);
      const { figures } = streamOf(deltas, 9);
      const answerAt = 100 + starts.findLast((start) => start <= text.indexOf('Y'));
      expect([figures.ttftMs, figures.firstTextMs]).toEqual([100, answerAt]);
    }),
  );
});

test('a text that only begins like a tag is the first text', () => {
  expect(
    streamOf(
      [
        [100, { content: '<thin' }],
        [200, { content: 'g>' }],
      ],
      2,
    ).figures.firstTextMs,
  ).toBe(200);
  expect(streamOf([[100, { content: '<b>' }]], 1).figures.firstTextMs).toBe(100);
});

test('with several choices, each gap is within one of them', () => {
  const deltas = [0, 1].flatMap((choice) => every(50, 4, WORD, 100 + choice).map((delta) => [...delta, choice]));
  const { figures, gapSamples } = streamOf(
    deltas.toSorted(([a], [b]) => a - b),
    8,
  );
  expect([figures.p50Ms, figures.p99Ms, gapSamples]).toEqual([50, 50, Array(6).fill(50)]);
});

test('reasoning that is sealed and not counted leaves no rate', () => {
  const sealed = [100, { reasoning_details: [{ type: 'reasoning.encrypted', data: 'x' }] }];
  expect(streamOf([sealed, ...every(20, 30, WORD, 120)], 4030).tokensPerSecond).toBeUndefined();
});
