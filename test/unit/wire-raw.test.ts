// The readers on frames as they come off the socket, before any client has parsed them or thrown on them.
import { describe, expect, test } from 'vitest';
import { anthropicMessages } from '../../src/wire/anthropic.ts';
import { bedrockEmbeddings, bedrockInvoke } from '../../src/wire/bedrock-invoke.ts';
import { bedrockConverse } from '../../src/wire/bedrock.ts';
import { cohereChat, cohereEmbeddings } from '../../src/wire/cohere.ts';
import { geminiInteractions } from '../../src/wire/gemini-interactions.ts';
import { gemini, geminiEmbeddings } from '../../src/wire/gemini.ts';
import { ollama, ollamaEmbeddings } from '../../src/wire/ollama.ts';
import { openAiChat } from '../../src/wire/openai-chat.ts';
import { openAiCompletions } from '../../src/wire/openai-completions.ts';
import { openAiResponses } from '../../src/wire/openai-responses.ts';
import { openAiEmbeddings } from '../../src/wire/openai-usage.ts';
import { Reading } from '../../src/wire/reading.ts';
import { Transcript } from '../../src/wire/transcript.ts';
import { aiModel } from '../../src/wire/vercel-ai.ts';
import { readAll } from '../support/any-payload.ts';

function transcribe(wire, frames) {
  const reading = readAll(wire, frames, Object.assign(new Reading(), { transcript: new Transcript(100) }));
  return Object.assign(reading, { parts: reading.transcript.messages([]).flatMap(({ parts }) => parts) });
}

const text = (content) => ({ type: 'text', content });
const thought = { type: 'reasoning', content: 'hm' };
const toolCall = { type: 'tool_call', name: 'f', arguments: '{"a":1}' };
const chunks = (...frames) =>
  frames.map((frame) => ({ chunk: { bytes: Buffer.from(JSON.stringify(frame)).toString('base64') } }));
const metrics = (more) => ({
  'amazon-bedrock-invocationMetrics': { inputTokenCount: 7, outputTokenCount: 5, ...more },
});
const step = (index, delta) => ({ event_type: 'step.delta', index, delta });
const cohereEvent = (type, message) => ({ type, index: 0, delta: { message } });
const openAiUsage = { prompt_tokens: 7, completion_tokens: 5 };
const cohereUsage = {
  billed_units: { input_tokens: 7, output_tokens: 5 },
  tokens: { input_tokens: 70, output_tokens: 9 },
};
const interactionUsage = { total_input_tokens: 7, total_output_tokens: 2, total_thought_tokens: 3, total_tokens: 12 };
const ollamaEnd = { done: true, done_reason: 'stop', prompt_eval_count: 7, eval_count: 5 };
const novaUsage = { inputTokens: 3, outputTokens: 5, cacheReadInputTokenCount: 4 };

test.each([
  [
    'legacy completions',
    openAiCompletions,
    'length',
    [text('ab')],
    [{ choices: [{ text: 'a' }] }, { choices: [{ text: 'b', finish_reason: 'length' }], usage: openAiUsage }],
  ],
  [
    "Mistral's FIM",
    openAiCompletions,
    'stop',
    [text('a')],
    [{ choices: [{ delta: { content: 'a' }, finish_reason: 'stop' }], usage: openAiUsage }],
  ],
  [
    'chat with a text beside its delta',
    openAiChat,
    'stop',
    [text('a')],
    [
      { choices: [{ text: 'a', delta: { content: 'a' } }] },
      { choices: [{ text: 'x', delta: {}, finish_reason: 'stop' }], usage: openAiUsage },
    ],
  ],
  [
    "Ollama's chat",
    ollama,
    'stop',
    [thought, text('a'), toolCall],
    [
      { message: { thinking: 'hm' } },
      { message: { content: 'a', tool_calls: [{ function: { name: 'f', arguments: { a: 1 } } }] } },
      ollamaEnd,
    ],
  ],
  ["Ollama's generate", ollama, 'stop', [thought, text('a')], [{ thinking: 'hm', response: 'a', ...ollamaEnd }]],
  [
    'a Cohere stream',
    cohereChat,
    'TOOL_CALL',
    [thought, text('a'), toolCall],
    [
      cohereEvent('tool-plan-delta', { tool_plan: 'hm' }),
      cohereEvent('content-delta', { content: { text: 'a' } }),
      cohereEvent('tool-call-start', { tool_calls: { function: { name: 'f', arguments: '' } } }),
      cohereEvent('tool-call-delta', { tool_calls: { function: { arguments: '{"a":1}' } } }),
      { type: 'message-end', delta: { finish_reason: 'TOOL_CALL', usage: cohereUsage } },
    ],
  ],
  [
    'a Cohere response',
    cohereChat,
    'COMPLETE',
    [thought, text('a')],
    [{ message: { content: [{ thinking: 'hm' }, { text: 'a' }] }, finish_reason: 'COMPLETE', usage: cohereUsage }],
  ],
  [
    'a streamed interaction',
    geminiInteractions,
    'tool_calls',
    [thought, text('ab'), toolCall],
    [
      { event_type: 'interaction.created', interaction: { status: 'in_progress' } },
      step(0, { type: 'thought_summary', content: { text: 'hm' } }),
      { event_type: 'step.start', index: 1, step: { type: 'model_output', content: [{ type: 'text', text: 'a' }] } },
      step(1, { type: 'text', text: 'b' }),
      { event_type: 'step.start', index: 2, step: { type: 'function_call', name: 'f', arguments: {} } },
      step(2, { type: 'arguments_delta', arguments: '{"a":1}' }),
      { event_type: 'interaction.completed', interaction: { status: 'requires_action', usage: interactionUsage } },
    ],
  ],
  [
    'an interaction of the first revision',
    geminiInteractions,
    'stop',
    [text('a')],
    [
      { event_type: 'content.delta', delta: { type: 'text', text: 'a' } },
      { event_type: 'interaction.complete', interaction: { status: 'completed', usage: interactionUsage } },
    ],
  ],
  [
    'a whole interaction, which repeats its input',
    geminiInteractions,
    'incomplete',
    [text('a')],
    [
      {
        status: 'incomplete',
        usage: interactionUsage,
        steps: ['user_input', 'model_output'].map((type) => ({ type, content: [{ type: 'text', text: 'a' }] })),
      },
    ],
  ],
  [
    'Claude on Bedrock',
    bedrockInvoke,
    'end_turn',
    [text('東')],
    chunks(
      { type: 'message_start', message: { usage: { input_tokens: 3, cache_read_input_tokens: 4 } } },
      { type: 'content_block_delta', delta: { type: 'text_delta', text: '東' } },
      { type: 'message_delta', delta: { stop_reason: 'end_turn' } },
      { type: 'message_stop', ...metrics({ inputTokenCount: 3, cacheReadInputTokenCount: 4 }) },
    ),
  ],
  [
    "Claude's text completions",
    bedrockInvoke,
    'stop_sequence',
    [text('a')],
    chunks({ type: 'completion', completion: 'a', stop_reason: 'stop_sequence', ...metrics() }),
  ],
  [
    'a Nova stream',
    bedrockInvoke,
    'end_turn',
    [text('a')],
    chunks(
      { contentBlockDelta: { delta: { text: 'a' } } },
      { messageStop: { stopReason: 'end_turn' } },
      { metadata: { usage: novaUsage } },
    ),
  ],
  [
    'a Nova response',
    bedrockInvoke,
    'end_turn',
    [text('a')],
    [{ output: { message: { content: [{ text: 'a' }] } }, stopReason: 'end_turn', usage: novaUsage }],
  ],
  [
    'Llama',
    bedrockInvoke,
    'stop',
    [text('ab')],
    chunks(
      { generation: 'a', prompt_token_count: 7, generation_token_count: 1 },
      { generation: 'b', prompt_token_count: null, generation_token_count: 5, stop_reason: 'stop' },
    ),
  ],
  [
    "Mistral's text models",
    bedrockInvoke,
    'stop',
    [text('a')],
    chunks({
      outputs: [{ text: 'a', stop_reason: 'stop' }],
      ...metrics({ inputTokenCount: 3, cacheWriteInputTokenCount: 4 }),
    }),
  ],
  [
    "Mistral's chat models",
    bedrockInvoke,
    'stop',
    [text('a')],
    chunks({ choices: [{ message: { content: 'a' }, stop_reason: 'stop' }], ...metrics() }),
  ],
  [
    'a Titan stream',
    bedrockInvoke,
    'FINISH',
    [text('a')],
    chunks(
      { outputText: 'a', index: 0, inputTextTokenCount: 7 },
      { totalOutputTextTokenCount: 5, completionReason: 'FINISH' },
    ),
  ],
  [
    'a Titan response',
    bedrockInvoke,
    'FINISH',
    [text('a')],
    [{ inputTextTokenCount: 7, results: [{ outputText: 'a', tokenCount: 5, completionReason: 'FINISH' }] }],
  ],
  [
    'Command R',
    bedrockInvoke,
    'COMPLETE',
    [text('a')],
    chunks(
      { event_type: 'text-generation', text: 'a' },
      { event_type: 'stream-end', finish_reason: 'COMPLETE', response: { text: 'a' }, ...metrics() },
    ),
  ],
])('%s gives its output, its reason and its usage', (_, wire, reason, parts, frames) => {
  expect(transcribe(wire, frames)).toMatchObject({
    parts,
    finished: true,
    finishReasons: [reason],
    usage: { input: 7, output: 5 },
    error: undefined,
  });
});

test("Titan's refusal of a query that needs retrieval is a failure", () => {
  const code = 'RAG_QUERY_WHEN_RAG_DISABLED';
  expect(transcribe(bedrockInvoke, [{ results: [{ outputText: '', completionReason: code }] }]).error).toEqual({
    code,
  });
});

test.each([
  ['Ollama', ollama, { message: { role: 'assistant', content: '' }, done: false }],
  ['Cohere', cohereChat, cohereEvent('content-start', { content: { type: 'text', text: '' } })],
  ['an interaction', geminiInteractions, step(0, { type: 'thought_signature', signature: 'x' })],
  ['a queued interaction', geminiInteractions, { status: 'queued' }],
  ['Bedrock', bedrockInvoke, { chunk: { bytes: 'no JSON' } }],
])('an empty frame of %s is no output, no finish and no usage', (_, wire, frame) => {
  const { outputs, finished, usage, error } = readAll(wire, [frame]);
  expect([outputs, finished, usage, error]).toEqual([[false], false, undefined, undefined]);
});

test.each([
  ['chat', openAiChat, { error: { code: 500 } }],
  ['chat, unwrapped', openAiChat, { object: 'error', message: 'no' }],
  ['completions', openAiCompletions, { error: 'no' }],
  ['Responses', openAiResponses, { type: 'error', code: 'server_error' }],
  ['Responses, with no type', openAiResponses, { error: { code: 500 } }],
  ['embeddings', openAiEmbeddings, { error: { code: 500 } }],
  ['Anthropic', anthropicMessages, { type: 'error', error: { type: 'overloaded_error' } }],
  ['Anthropic, from a proxy', anthropicMessages, { error: { code: 500 } }],
  ['Gemini', gemini, { error: { code: 503 } }],
  ['Interactions', geminiInteractions, { event_type: 'error' }],
  ['a failed interaction', geminiInteractions, { event_type: 'interaction.status_update', status: 'failed' }],
  ['Ollama', ollama, { error: 'no' }],
  ['Cohere', cohereChat, { type: 'message-end', delta: { finish_reason: 'ERROR', error: 'x' } }],
  ['Converse', bedrockConverse, { throttlingException: { message: 'no' } }],
  ['InvokeModel', bedrockInvoke, { modelTimeoutException: { message: 'no' } }],
  ['Claude on Bedrock', bedrockInvoke, chunks({ type: 'error' })[0]],
  ['the AI Gateway', aiModel, { type: 'error', error: 'no' }],
  ['the AI Gateway, with no type', aiModel, { error: { type: 'internal_server_error' } }],
])('the error frame of %s is an error and no finish', (_, wire, frame) => {
  const { error, finished } = readAll(wire, [frame]);
  expect([Boolean(error), finished]).toEqual([true, false]);
});

test.each([
  [geminiEmbeddings, { embedding: {}, usageMetadata: { promptTokenCount: 7 } }, 7],
  [
    geminiEmbeddings,
    { predictions: [3, 4].map((token_count) => ({ embeddings: { statistics: { token_count } } })) },
    7,
  ],
  [geminiEmbeddings, { embeddings: [{ values: [1] }] }, undefined],
  [ollamaEmbeddings, { prompt_eval_count: 7 }, 7],
  [ollamaEmbeddings, { embedding: [1] }, undefined],
  [cohereEmbeddings, { meta: { billed_units: { input_tokens: 7 } } }, 7],
  [bedrockEmbeddings, { inputTextTokenCount: 7 }, 7],
])('embedding response %# gives its input count or none', (wire, response, input) => {
  expect(readAll(wire, [response]).usage?.input).toBe(input);
});

describe('Responses', () => {
  test.each([true, false])('a response says whether it runs in the background: %s', (background) => {
    const response = { status: 'queued', background };
    for (const frame of [response, { type: 'response.created', response }]) {
      expect(readAll(openAiResponses, [frame]).isBackground).toBe(background);
    }
  });

  test("a compaction has usage, and the user's messages in it are not output", () => {
    const output = [{ type: 'message', role: 'user', content: [{ type: 'input_text', text: 'a' }] }];
    const frame = { object: 'response.compaction', output, usage: { input_tokens: 7, output_tokens: 5 } };
    expect(readAll(openAiResponses, [frame])).toMatchObject({ outputs: [false], usage: { input: 7, output: 5 } });
  });
});

describe('request bodies', () => {
  const messages = [{ role: 'user', content: 'q' }];
  const asked = { role: 'user', parts: [text('q')] };

  test.each(
    [
      [
        'Gemini',
        gemini,
        {
          systemInstruction: { parts: [{ text: 's' }] },
          contents: [{ parts: [{ text: 'q' }] }],
          generationConfig: { maxOutputTokens: 9, topP: 0.5 },
        },
        's',
      ],
      [
        'Gemini in snake case',
        gemini,
        {
          system_instruction: { parts: { text: 's' } },
          contents: { parts: { text: 'q' } },
          generation_config: { max_output_tokens: 9, top_p: 0.5 },
        },
        's',
      ],
      [
        'Interactions',
        geminiInteractions,
        { system_instruction: 's', input: 'q', generation_config: { max_output_tokens: 9, top_p: 0.5 } },
        's',
      ],
      ['completions', openAiCompletions, { prompt: 'q', max_tokens: 9, top_p: 0.5 }],
      ["Ollama's chat", ollama, { messages, options: { num_predict: 9, top_p: 0.5 } }],
      ["Ollama's generate", ollama, { system: 's', prompt: 'q', options: { num_predict: 9, top_p: 0.5 } }, 's'],
      ['Cohere', cohereChat, { messages, max_tokens: 9, p: 0.5 }],
      [
        'Claude on Bedrock',
        bedrockInvoke,
        { anthropic_version: 'v', system: 's', messages, max_tokens: 9, top_p: 0.5 },
        's',
      ],
      [
        'Nova',
        bedrockInvoke,
        {
          system: [{ text: 's' }],
          messages: [{ content: [{ text: 'q' }] }],
          inferenceConfig: { max_new_tokens: 9, topP: 0.5 },
        },
        's',
      ],
      ['Llama', bedrockInvoke, { prompt: 'q', max_gen_len: 9, top_p: 0.5 }],
      ['Titan', bedrockInvoke, { inputText: 'q', textGenerationConfig: { maxTokenCount: 9, topP: 0.5 } }],
      ['Command R', bedrockInvoke, { preamble: 's', message: 'q', max_tokens: 9, p: 0.5 }, 's'],
    ].map(([title, wire, body, system]) => ({ title, wire, body, system })),
  )('$title gives its prompt and its parameters', ({ wire, body, system }) => {
    expect({ system: [], ...wire.prompt(body) }).toEqual({ system: system ? [text(system)] : [], messages: [asked] });
    expect(wire.parameters(body)).toMatchObject({ maxTokens: 9, topP: 0.5 });
  });

  test("an interaction's steps become messages, without their media", () => {
    const input = [
      { type: 'user_input', content: [{ type: 'image', data: 'AA==' }] },
      { type: 'function_call', id: 'c', name: 'f', arguments: {} },
      { type: 'function_result', call_id: 'c', result: 'r' },
    ];
    expect(geminiInteractions.prompt({ input }).messages).toEqual([
      { role: 'user', parts: [{ type: 'omitted', original_type: 'image' }] },
      { role: 'assistant', parts: [{ type: 'tool_call', id: 'c', name: 'f', arguments: {} }] },
      { role: 'tool', parts: [{ type: 'tool_call_response', id: 'c', response: 'r' }] },
    ]);
  });

  test.each([
    [['a', 'b'], 6],
    [[1, 2], 3],
  ])('three completions of the prompt %j are %i choices', (prompt, choiceCount) => {
    expect(openAiCompletions.parameters({ prompt, n: 3 })).toMatchObject({ choiceCount });
  });
});
