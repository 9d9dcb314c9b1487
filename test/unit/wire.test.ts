import { array, assert, constantFrom, dictionary, jsonValue, letrec, oneof, property } from 'fast-check';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { PERMISSIVE_CAPTURE_POLICY } from '../../src/capture/policy.ts';
import { CapturedMessages } from '../../src/capture/messages.ts';
import { anthropicMessages } from '../../src/wire/anthropic.ts';
import { bedrockEmbeddings, bedrockInvoke } from '../../src/wire/bedrock-invoke.ts';
import { cohereChat, cohereEmbeddings } from '../../src/wire/cohere.ts';
import { geminiInteractions } from '../../src/wire/gemini-interactions.ts';
import { gemini, geminiEmbeddings } from '../../src/wire/gemini.ts';
import { portChat, portResult, portStructured, portText } from '../../src/wire/llm-ports.ts';
import { ollama, ollamaEmbeddings } from '../../src/wire/ollama.ts';
import { openAiChat } from '../../src/wire/openai-chat.ts';
import { openAiCompletions } from '../../src/wire/openai-completions.ts';
import { openAiEmbeddings } from '../../src/wire/openai-usage.ts';
import { openAiResponses } from '../../src/wire/openai-responses.ts';
import { Reading } from '../../src/wire/reading.ts';
import { readAll } from '../support/any-payload.ts';

describe('on arbitrary JSON', () => {
  // Random keys would never reach a reader's branches, so keys and values are drawn from the readers' own words.
  const directory = join(import.meta.dirname, '../../src/wire');
  const source = readdirSync(directory)
    .filter((file) => file.endsWith('.ts'))
    .map((file) => readFileSync(join(directory, file), 'utf8'))
    .join('');
  const key = constantFrom(...new Set(source.match(/(?<=[\w)]\.)\w+\b(?!\()/g)));
  const word = constantFrom(...new Set(source.match(/(?<=')[\w.-]+(?=')/g)));
  const { value } = letrec((tie) => ({
    value: oneof(
      { maxDepth: 4 },
      oneof(word, jsonValue({ maxDepth: 0 })),
      array(tie('value'), { maxLength: 2 }),
      dictionary(key, tie('value'), { maxKeys: 12, size: 'max' }),
    ),
  }));
  const payload = oneof(
    value,
    dictionary(
      constantFrom(
        'type',
        'choices',
        'usage',
        'delta',
        'message',
        'response',
        'candidates',
        'usageMetadata',
        'messages',
        'contents',
        'input',
        'prompt',
        'event_type',
        'step',
        'steps',
        'interaction',
        'chunk',
        'results',
        'amazon-bedrock-invocationMetrics',
      ),
      value,
    ),
  );

  test.each(
    Object.entries({
      openAiChat,
      openAiResponses,
      openAiEmbeddings,
      anthropicMessages,
      gemini,
      geminiEmbeddings,
      geminiInteractions,
      openAiCompletions,
      ollama,
      ollamaEmbeddings,
      cohereChat,
      cohereEmbeddings,
      bedrockInvoke,
      bedrockEmbeddings,
      portChat,
      portResult,
      portStructured,
      portText,
    }),
  )('%s never throws, changes nothing and reports only sound figures', (_, wire) => {
    assert(
      property(array(payload, { minLength: 1, maxLength: 3 }), (frames) => {
        const before = JSON.stringify(frames);
        const messages = new CapturedMessages(wire.prompt?.(frames[0]), PERMISSIVE_CAPTURE_POLICY);
        const { usage, id, model, finishReasons, text } = readAll(
          wire,
          frames,
          Object.assign(new Reading(), { transcript: messages.transcript }),
        );
        messages.finish(finishReasons);
        const { pricedUnits, ...counts } = usage ?? {};
        const { outputType: _type, ...parameters } = wire.parameters?.(frames[0]) ?? {};
        expect(
          Object.values({ ...counts, ...pricedUnits }).filter(
            (count) => count !== undefined && !(Number.isInteger(count) && count >= 0),
          ),
        ).toEqual([]);
        expect(Object.values(parameters).filter((number) => number !== undefined && !Number.isFinite(number))).toEqual(
          [],
        );
        expect(
          [id, model, text, ...finishReasons].filter((name) => name !== undefined && typeof name !== 'string'),
        ).toEqual([]);
        expect(JSON.stringify(frames)).toBe(before);
      }),
    );
  });
});

describe('chat completions', () => {
  const delta = (fields, rest) => ({ choices: [{ index: 0, delta: fields, ...rest }] });
  const counts = { prompt_tokens: 10, completion_tokens: 4 };

  test.each([
    [{ role: 'assistant', content: '' }, false],
    [{ content: null, tool_calls: [], reasoning_details: [] }, false],
    [{ reasoning: 'a' }, true],
    [{ reasoning_content: 'a' }, true],
    [{ content: [{ type: 'thinking', thinking: [{ text: 'a' }] }] }, true],
    [{ refusal: 'no' }, true],
    [{ function_call: { name: 'f' } }, true],
    [{ audio: { data: 'AA==' } }, true],
  ])('%j is output: %s', (fields, expected) => {
    expect(readAll(openAiChat, [delta(fields)]).outputs).toEqual([expected]);
  });

  test.each([
    ['repeated as a running total', [{ usage: { ...counts, completion_tokens: 1 } }, { usage: counts }], {}],
    ['under x_groq', [{ x_groq: { usage: counts } }], {}],
    ['inside a choice', [delta({}, { usage: counts })], {}],
    [
      'followed by zeros or nonsense',
      [{ usage: counts }, { usage: { prompt_tokens: 0 } }, { usage: 'lots', choices: 3 }],
      {},
    ],
    ['with cache hits named apart', [{ usage: { ...counts, prompt_cache_hit_tokens: 6 } }], { cacheRead: 6 }],
    [
      'with reasoning inside the output',
      [{ usage: { ...counts, total_tokens: 14, completion_tokens_details: { reasoning_tokens: 3 } } }],
      { reasoning: 3 },
    ],
    [
      'with reasoning outside it',
      [{ usage: { ...counts, total_tokens: 17, completion_tokens_details: { reasoning_tokens: 3 } } }],
      { output: 7 },
    ],
  ])('usage %s', (_, frames, expected) => {
    expect(readAll(openAiChat, frames).usage).toMatchObject({ input: 10, output: 4, ...expected });
  });

  test.each([
    [{ cost: 0.5 }, 0.5],
    [{ cost: { total_cost: 0.5 } }, 0.5],
    [{ cost_in_usd_ticks: 5e9 }, 0.5],
    [{ cost: 0.25, is_byok: true, cost_details: { upstream_inference_cost: 0.25 } }, 0.5],
    [{ cost: -1 }, undefined],
  ])('%j is a bill of %s', (usage, expected) => {
    expect(readAll(openAiChat, [{ usage }]).billing.usd).toBe(expected);
  });

  test('a response has finished only when each of its choices has', () => {
    const reading = Object.assign(new Reading(), { choiceCount: 2 });
    expect(readAll(openAiChat, [delta({}, { index: 1, finish_reason: 'length' })], reading).finished).toBe(false);
    expect(readAll(openAiChat, [delta({}, { finish_reason: 'stop' })], reading)).toMatchObject({
      finished: true,
      finishReasons: ['stop', 'length'],
    });
  });

  test('a closing usage frame is a finish, and invents no reason', () => {
    expect(
      readAll(openAiChat, [
        { id: '', model: '' },
        { id: 'a', choices: [], usage: counts },
      ]),
    ).toMatchObject({ id: 'a', finished: true, finishReasons: [] });
  });
});

test('an incomplete response has finished, for the reason that it gives', () => {
  const response = { status: 'incomplete', incomplete_details: { reason: 'max_output_tokens' } };
  expect(readAll(openAiResponses, [{ type: 'response.incomplete', response }])).toMatchObject({
    finished: true,
    finishReasons: ['max_output_tokens'],
    error: undefined,
  });
});

test("Anthropic's running totals are merged, and its placeholder output is not a total", () => {
  const start = {
    type: 'message_start',
    message: {
      usage: { input_tokens: 2, cache_read_input_tokens: 4, cache_creation_input_tokens: 1, output_tokens: 1 },
    },
  };
  const end = {
    type: 'message_delta',
    delta: { stop_reason: 'end_turn' },
    usage: { input_tokens: null, cache_read_input_tokens: 5, output_tokens: 9 },
  };
  expect(readAll(anthropicMessages, [start]).usage).toMatchObject({ input: 7, output: undefined });
  expect(readAll(anthropicMessages, [start, end]).usage).toMatchObject({
    input: 8,
    output: 9,
    cacheRead: 5,
    cacheWrite: 1,
  });
});

test.each([
  [19, 9],
  [15, 5],
])("Gemini's total of %i shows an output of %i", (totalTokenCount, output) => {
  const usageMetadata = {
    promptTokenCount: 8,
    toolUsePromptTokenCount: 2,
    candidatesTokenCount: 5,
    thoughtsTokenCount: 4,
    totalTokenCount,
  };
  expect(readAll(gemini, [{ usageMetadata }]).usage).toMatchObject({ input: 10, output, reasoning: 4 });
});

test('a prompt that Gemini blocks has finished', () => {
  expect(readAll(gemini, [{ promptFeedback: { blockReason: 'SAFETY' } }])).toMatchObject({
    finished: true,
    finishReasons: ['SAFETY'],
  });
});
