// Streams as providers really send them, each with its right figures. All data is invented.
import { frame } from '../support/wires/bedrock.ts';
import { data, named } from '../support/wires/sse.ts';

const FAILED = { reason: 'provider_error' };

const chunk = (model, choice, more) => ({
  id: 'r1',
  object: 'chat.completion.chunk',
  model,
  choices: [{ index: 0, delta: {}, ...choice }],
  ...more,
});
/** `last` goes on the closing frame, and `opening` and `closing` are the models that the two frames name. */
const chat = (model, { reason = 'stop', choice, opening = model, closing = model, ...last } = {}) => ({
  model,
  body: [
    data(chunk(opening, { delta: { role: 'assistant', content: 'Hi' } })),
    data(chunk(closing, { finish_reason: reason, ...choice }, last)),
    'data: [DONE]\n\n',
  ].join(''),
});
const counted = (input, output, more) => ({
  usage: { prompt_tokens: input, completion_tokens: output, total_tokens: input + output, ...more },
});
const PLAIN = counted(1000, 100);

function responses(model, output, more) {
  const response = { id: 'r1', object: 'response', created_at: 1, model };
  const message = { id: 'm1', type: 'message', role: 'assistant', content: [] };
  const usage = { input_tokens: 1000, output_tokens: 100, total_tokens: 1100 };
  const events = [
    { type: 'response.created', response: { ...response, status: 'in_progress', output: [], service_tier: 'auto' } },
    { type: 'response.output_item.added', output_index: 0, item: message },
    { type: 'response.output_text.delta', item_id: 'm1', output_index: 0, content_index: 0, delta: 'Hi' },
    { type: 'response.completed', response: { ...response, status: 'completed', output, usage, ...more } },
  ];
  return { model, body: events.map(named).join('') };
}
const search = (type) => ({ id: 's', type: 'web_search_call', status: 'completed', action: { type } });

function claude(model, { opening, closing, reason = 'end_turn', details, before = [] }) {
  const blocks = [...before, { type: 'text', text: '' }].flatMap((block, index) => [
    { type: 'content_block_start', index, content_block: block },
    ...(block.type === 'text'
      ? [{ type: 'content_block_delta', index, delta: { type: 'text_delta', text: 'Hi' } }]
      : []),
    { type: 'content_block_stop', index },
  ]);
  const usage = { input_tokens: 1000, output_tokens: 1, ...opening };
  const events = [
    { type: 'message_start', message: { id: 'r1', type: 'message', role: 'assistant', model, content: [], usage } },
    ...blocks,
    {
      type: 'message_delta',
      delta: { stop_reason: reason, stop_details: details },
      usage: { output_tokens: 100, ...closing },
    },
    { type: 'message_stop' },
  ];
  return { model, body: events.map(named).join('') };
}
const run = (type, input, output, model) => ({ type, input_tokens: input, output_tokens: output, model });
const SONNET = 'claude-sonnet-4-6';
const OPUS = 'claude-opus-4-8';
const HAIKU = 'claude-haiku-4-5';
const fellBack = (category, outputBefore) =>
  claude(SONNET, {
    before: [
      { type: 'fallback', from: { model: SONNET }, to: { model: OPUS }, trigger: { type: 'refusal', category } },
    ],
    closing: { iterations: [run('message', 1000, outputBefore, SONNET), run('fallback_message', 1000, 100, OPUS)] },
  });

function gemini(model, { candidate, usage, served = model } = {}) {
  const candidates = [{ content: { role: 'model', parts: [{ text: 'Hi' }] }, finishReason: 'STOP', ...candidate }];
  const usageMetadata = { promptTokenCount: 1000, candidatesTokenCount: 100, totalTokenCount: 1100, ...usage };
  return { model, body: data({ responseId: 'r1', modelVersion: served, candidates, usageMetadata }) };
}
const grounded = { candidate: { groundingMetadata: { webSearchQueries: ['tides', 'moon', 'moon', ''] } } };

const converse = (model, { stopReason = 'end_turn', before = [], ...metadata } = {}) => ({
  model,
  type: 'application/vnd.amazon.eventstream',
  body: Buffer.concat([
    frame('messageStart', { role: 'assistant' }),
    ...before,
    frame('contentBlockDelta', { contentBlockIndex: 0, delta: { text: 'Hi' } }),
    frame('messageStop', { stopReason }),
    frame('metadata', { usage: { inputTokens: 1000, outputTokens: 100, totalTokens: 1100 }, ...metadata }),
  ]),
});

/** A response that is not streamed. Its span has no end reason. */
const whole = (model, body, expected) => [
  { model, method: 'whole', type: 'application/json', body: JSON.stringify(body) },
  { reason: undefined, code: undefined, ...expected },
];
const wholeChat = (reason, more) => ({
  id: 'r1',
  object: 'chat.completion',
  model: 'gpt-5',
  choices: [{ index: 0, message: { role: 'assistant', content: 'Hi' }, finish_reason: reason }],
  ...PLAIN,
  ...more,
});
const wholeClaude = (model, reason, usage) => ({
  id: 'r1',
  type: 'message',
  role: 'assistant',
  model,
  content: [{ type: 'text', text: 'Hi' }],
  stop_reason: reason,
  usage: { input_tokens: 1000, output_tokens: 100, ...usage },
});
const wholeGemini = (options) => JSON.parse(gemini('gemini-3.5-flash', options).body.slice('data:'.length));

const TIMINGS = { cache_n: 30, prompt_n: 7, prompt_ms: 250.5, predicted_n: 41, predicted_ms: 800 };
const GROQ_TIMES = { queue_time: 0.005, prompt_time: 0.02, completion_time: 0.25 };
const NO_COST = { usd: undefined };

/** By format, then by title: the stream, and what its call must show. Unless it says otherwise, it has finished. */
export const CASES = {
  chat: {
    'a plain call': [chat('gpt-4o', PLAIN), { input: 1000, output: 100, usd: 0.0035, provider: 'openai' }],
    "vLLM's abort": [chat('m', { reason: 'abort' }), { ...FAILED, code: 'abort' }],
    "DeepSeek's lack of resources": [chat('m', { reason: 'insufficient_system_resource' }), FAILED],
    'the reason error': [chat('m', { reason: 'error' }), FAILED],
    "a failure in OpenRouter's native reason": [
      chat('m', { choice: { native_finish_reason: 'network_error' } }),
      FAILED,
    ],
    'a content filter': [chat('m', { reason: 'content_filter' }), {}],
    'a numeric error code': [
      {
        model: 'm',
        body: data(chunk('m', { delta: { content: 'Hi' } })) + data({ error: { code: 502, message: 'x' } }),
      },
      { ...FAILED, code: '502' },
    ],
    'audio that closes with its expiry': [
      {
        model: 'm',
        body: [{ id: 'a', data: 'AAAA', transcript: 'Hi' }, { expires_at: 9 }]
          .map((audio) => data(chunk('m', { delta: { audio } })))
          .join(''),
      },
      {},
    ],
    'thinking only in the total': [chat('m', counted(30, 50, { total_tokens: 980 })), { output: 950, reasoning: 900 }],
    "Anthropic's cache names, counted in": [
      chat('m', counted(1000, 10, { cache_read_input_tokens: 600, cache_creation_input_tokens: 300 })),
      { input: 1000, output: 10, cacheRead: 600, cacheWrite: 300 },
    ],
    "Anthropic's cache names, counted apart": [
      chat('m', counted(1000, 10, { total_tokens: 1610, cache_read_input_tokens: 600 })),
      { input: 1600, output: 10, cacheRead: 600 },
    ],
    'reasoning apart, and as much of it as was cached': [
      chat(
        'm',
        counted(1000, 10, {
          total_tokens: 1138,
          prompt_tokens_details: { cached_tokens: 128 },
          completion_tokens_details: { reasoning_tokens: 128 },
        }),
      ),
      { input: 1000, output: 138 },
    ],
    "a router's late choice": [
      chat('model-router', { closing: 'gpt-4o', ...PLAIN }),
      { served: 'gpt-4o', usd: 0.0035 },
    ],
    'a last frame that echoes the request': [chat('alias', { opening: 'gpt-4o' }), { served: 'gpt-4o' }],
    'a tier with a rate': [chat('gpt-5', { service_tier: 'flex', ...PLAIN }), { usd: 0.001125 }],
    'a tier without a rate': [chat('gpt-4o', { service_tier: 'scale', ...PLAIN }), NO_COST],
    "Groq's built-in tools": [
      chat('gpt-4o', { choice: { delta: { executed_tools: [{ index: 0, type: 'browser_search' }] } }, ...PLAIN }),
      NO_COST,
    ],
    'open weights on an unknown host': [chat('gpt-oss-120b', PLAIN), NO_COST],
    "the user's own key at a router": [
      chat('m', counted(9, 9, { cost: 0.001, is_byok: true, cost_details: { upstream_inference_cost: 0.02 } })),
      { usd: 0.021 },
    ],
    'their own key, with no upstream bill': [chat('m', counted(9, 9, { cost: 0, is_byok: true })), NO_COST],
    "a router's free model": [chat('m', counted(9, 9, { cost: 0, is_byok: false })), { usd: 0 }],
    "a gateway's 0 for a model without a price": [chat('m', counted(9, 9, { cost: 0 })), NO_COST],
    "a gateway's cost header": [
      { ...chat('m', PLAIN), headers: { 'x-litellm-response-cost': '4.5e-03' } },
      { usd: 0.0045 },
    ],
    'a cost header of 0': [{ ...chat('m', PLAIN), headers: { 'x-litellm-response-cost': '0.0' } }, NO_COST],
    "llama.cpp's timings": [
      chat('gpt-4o', { timings: TIMINGS }),
      {
        ...NO_COST,
        provider: 'llama.cpp',
        input: 37,
        cacheRead: 30,
        output: 41,
        promptMs: 250.5,
        generationMs: 800,
        rate: 50,
      },
    ],
    "llama.cpp's header": [{ ...chat('m'), headers: { server: 'llama.cpp' } }, { provider: 'llama.cpp' }],
    "Ollama's fingerprint": [
      chat('gpt-4o', { system_fingerprint: 'fp_ollama', ...PLAIN }),
      { ...NO_COST, provider: 'ollama' },
    ],
    "vLLM's fingerprint": [chat('m', { system_fingerprint: 'vllm-0.21.0-2426ae93' }), { provider: 'vllm' }],
    "Groq's timings": [
      chat('m', { x_groq: counted(9, 100, GROQ_TIMES) }),
      { queueMs: 5, promptMs: 20, generationMs: 250, rate: 400 },
    ],
    "Cerebras's timings": [chat('m', { ...PLAIN, time_info: GROQ_TIMES }), { queueMs: 5, rate: 400 }],
    'a tier, not streamed': whole('gpt-5', wholeChat('stop', { service_tier: 'flex' }), { usd: 0.001125 }),
    'an abort, not streamed': whole('gpt-5', wholeChat('abort'), { code: 'abort' }),
    "llama.cpp's timings, not streamed": whole('gpt-5', wholeChat('stop', { timings: TIMINGS }), {
      ...NO_COST,
      provider: 'llama.cpp',
    }),
  },
  responses: {
    'web searches': [responses('gpt-5', ['search', 'open_page', 'search'].map(search)), { usd: 0.00225 + 0.02 }],
    'a file search': [
      responses('gpt-5', [{ id: 'f', type: 'file_search_call', status: 'completed' }]),
      { usd: 0.00475 },
    ],
    'a search without a rate': [responses('gpt-3.5-turbo', [search('search')]), NO_COST],
    'a generated image': [responses('gpt-5', [{ id: 'i', type: 'image_generation_call', result: '' }]), NO_COST],
    'a priority tier': [responses('gpt-5', [], { service_tier: 'priority' }), { usd: 0.0045 }],
    'a cache write for 12 hours': [
      responses('gpt-5', [], {
        usage: {
          input_tokens: 1000,
          output_tokens: 100,
          input_tokens_details: {
            cache_write_tokens: 900,
            cache_write_tokens_details: { ttl_12h_tokens: 900, ttl_30m_tokens: 0 },
          },
        },
      }),
      NO_COST,
    ],
    'a local shell call': [responses('m', [{ type: 'shell_call', environment: null }]), { finish: 'tool_calls' }],
    'a hosted shell call': [
      responses('m', [{ type: 'shell_call' }, { type: 'shell_call_output' }]),
      { finish: 'stop' },
    ],
    "the app's function beside a hosted shell call": [
      responses('m', [{ type: 'function_call' }, { type: 'shell_call' }, { type: 'shell_call_output' }]),
      { finish: 'tool_calls' },
    ],
    "the app's tool search": [
      responses('m', [{ type: 'tool_search_call', execution: 'client' }]),
      { finish: 'tool_calls' },
    ],
    "the server's tool search": [
      responses('m', [{ type: 'tool_search_call', execution: 'server' }]),
      { finish: 'stop' },
    ],
    'a search, not streamed': whole(
      'gpt-5',
      {
        id: 'r1',
        object: 'response',
        created_at: 1,
        model: 'gpt-5',
        status: 'completed',
        output: [search('search')],
        usage: { input_tokens: 1000, output_tokens: 100 },
      },
      { usd: 0.01225 },
    ),
  },
  anthropic: {
    'a timeout at the server': [claude(HAIKU, { reason: 'server_timeout' }), { ...FAILED, code: 'server_timeout' }],
    'a closing 0': [
      claude(HAIKU, {
        opening: { cache_read_input_tokens: 500 },
        closing: { input_tokens: 0, cache_read_input_tokens: 0 },
      }),
      { input: 1500, cacheRead: 500, output: 100 },
    ],
    'a cache hit that is told only at the end': [
      claude(HAIKU, { closing: { input_tokens: 0, cache_read_input_tokens: 1000 } }),
      { input: 1000, cacheRead: 1000 },
    ],
    'a compaction': [
      claude(SONNET, { closing: { iterations: [run('compaction', 150_000, 2000), run('message', 1000, 100)] } }),
      { input: 151_000, output: 2100, usd: 0.48 + 0.0045 },
    ],
    'an advisor': [
      claude(HAIKU, {
        closing: {
          iterations: [run('message', 400, 40), run('advisor_message', 2000, 200, OPUS), run('message', 600, 60)],
        },
      }),
      { input: 3000, output: 300, served: HAIKU, usd: 0.0015 + 0.015 },
    ],
    'an advisor without a price': [
      claude(HAIKU, { closing: { iterations: [run('message', 9, 9), run('advisor_message', 9, 9, 'claude-next')] } }),
      NO_COST,
    ],
    'a fallback after a free refusal': [fellBack('cyber', 0), { served: OPUS, input: 2000, usd: 0.0075 }],
    'a fallback after a billed refusal': [fellBack('bio', 0), { usd: 0.003 + 0.0075 }],
    'a fallback in mid-answer': [fellBack('cyber', 100), { output: 200, usd: 0.0045 + 0.0075 }],
    'a free refusal': [
      claude(SONNET, {
        reason: 'refusal',
        details: { type: 'refusal', category: 'cyber' },
        closing: { output_tokens: 0 },
      }),
      { usd: 0 },
    ],
    'web searches': [claude(HAIKU, { closing: { server_tool_use: { web_search_requests: 2 } } }), { usd: 0.0215 }],
    "a router's bill": [claude('m', { closing: { cost: 0.02, is_byok: false } }), { usd: 0.02 }],
    'fast mode': [claude(OPUS, { opening: { speed: 'fast' } }), NO_COST],
    'inference in one region': [claude(SONNET, { opening: { inference_geo: 'us' } }), NO_COST],
    'the priority tier': [claude(SONNET, { opening: { service_tier: 'priority' } }), NO_COST],
    'a compaction, not streamed': whole(
      SONNET,
      wholeClaude(SONNET, 'end_turn', { iterations: [run('compaction', 150_000, 2000), run('message', 1000, 100)] }),
      { usd: 0.4845 },
    ),
    'a timeout, not streamed': whole(HAIKU, wholeClaude(HAIKU, 'server_timeout'), { code: 'server_timeout' }),
  },
  gemini: {
    'a malformed response': [gemini('m', { candidate: { finishReason: 'MALFORMED_RESPONSE' } }), FAILED],
    'a malformed call': [gemini('m', { candidate: { finishReason: 'MALFORMED_FUNCTION_CALL' } }), FAILED],
    'a safety stop': [gemini('m', { candidate: { finishReason: 'SAFETY' } }), {}],
    'a prefixed model': [
      gemini('m', { served: 'models/gemini-3.5-flash' }),
      { served: 'gemini-3.5-flash', usd: 0.0024 },
    ],
    'grounding by the query': [gemini('gemini-3.5-flash', grounded), { usd: 0.0024 + 0.028 }],
    'grounding by the prompt': [gemini('gemini-2.5-flash', grounded), { usd: 0.00055 + 0.035 }],
    'audio after a cached text': [
      gemini('gemini-2.5-flash', {
        usage: {
          cachedContentTokenCount: 400,
          promptTokensDetails: [{ modality: 'AUDIO', tokenCount: 500 }],
          cacheTokensDetails: [{ modality: 'TEXT', tokenCount: 400 }],
        },
      }),
      { usd: 0.00003 + 0.000012 + 0.0005 + 0.00025 },
    ],
    'the flex tier': [gemini('gemini-3.5-flash', { usage: { serviceTier: 'flex' } }), NO_COST],
    'a tier that only a header names': [
      { ...gemini('gemini-3.5-flash'), headers: { 'x-gemini-service-tier': 'priority' } },
      NO_COST,
    ],
    'provisioned throughput': [
      gemini('gemini-3.5-flash', { usage: { trafficType: 'PROVISIONED_THROUGHPUT' } }),
      NO_COST,
    ],
    'grounding, not streamed': whole('gemini-3.5-flash', wholeGemini(grounded), { usd: 0.0304 }),
    'a malformed call, not streamed': whole(
      'gemini-3.5-flash',
      wholeGemini({ candidate: { finishReason: 'MALFORMED_FUNCTION_CALL' } }),
      { code: 'MALFORMED_FUNCTION_CALL' },
    ),
  },
  converse: {
    'malformed output': [converse('m', { stopReason: 'malformed_model_output' }), FAILED],
    'a global profile': [converse(`global.anthropic.${SONNET}`), { usd: 0.0045 }],
    'a regional profile': [converse(`eu.anthropic.${SONNET}`), { usd: 0.00495 }],
    "Nova's web grounding": [
      converse('us.amazon.nova-premier-v1:0', {
        before: [
          frame('contentBlockStart', {
            contentBlockIndex: 1,
            start: { toolUse: { toolUseId: 't', name: 'nova_grounding', type: 'server_tool_use' } },
          }),
        ],
      }),
      NO_COST,
    ],
    'optimised latency': [converse(`us.anthropic.${SONNET}`, { performanceConfig: { latency: 'optimized' } }), NO_COST],
    "a prompt router's choice": [
      converse('router', {
        trace: { promptRouter: { invokedModelId: `arn:aws:bedrock:::inference-profile/us.anthropic.${SONNET}` } },
      }),
      { usd: 0.00495 },
    ],
    'a tier, not streamed': whole(
      `us.anthropic.${SONNET}`,
      {
        output: { message: { role: 'assistant', content: [{ text: 'Hi' }] } },
        stopReason: 'end_turn',
        usage: { inputTokens: 1000, outputTokens: 100, totalTokens: 1100 },
        serviceTier: { type: 'flex' },
      },
      { ...NO_COST, input: 1000 },
    ),
  },
  ollama: {
    'its own timings': [
      {
        model: 'm',
        type: 'application/x-ndjson',
        body: [
          { message: { content: 'Hi' }, done: false },
          {
            done: true,
            done_reason: 'stop',
            load_duration: 7e8,
            prompt_eval_count: 9,
            prompt_eval_duration: 9e7,
            eval_count: 8,
            eval_duration: 8e7,
          },
        ]
          .map((line) => `${JSON.stringify({ model: 'm', ...line })}\n`)
          .join(''),
      },
      { ...NO_COST, input: 9, output: 8, loadMs: 700, promptMs: 90, generationMs: 80, rate: 100 },
    ],
  },
  cohere: {
    'a timeout': [
      { model: 'm', body: named({ type: 'message-end', delta: { finish_reason: 'TIMEOUT' } }) },
      { ...FAILED, code: 'TIMEOUT' },
    ],
  },
};
