import { CANARY, data, TOOL_ARGUMENTS } from './sse.ts';

const usageOf = ({ input, output, cached }) => ({
  prompt_tokens: input,
  completion_tokens: output,
  total_tokens: input + output,
  ...(cached && { prompt_tokens_details: { cached_tokens: cached } }),
});
const toolCall = {
  index: 0,
  id: 'call-1',
  type: 'function',
  function: { name: 'weather', arguments: JSON.stringify(TOOL_ARGUMENTS) },
};
const head = ({ served }) => ({ id: 'response-1', object: 'chat.completion.chunk', created: 1, model: served });
const frame = (turn, delta, finish_reason = null) =>
  data({ ...head(turn), choices: [{ index: 0, delta, finish_reason }] });
const reasonOf = (turn) => (turn.tool ? 'tool_calls' : 'stop');

export const chat = {
  matches: (url) => /\/(chat|fim)\/completions/.test(url),
  open: (turn) => frame(turn, { role: 'assistant', content: '' }),
  think: (turn) => frame(turn, { reasoning_content: turn.think }),
  text: (turn, content) => frame(turn, { content }),
  tool: (turn) => frame(turn, { tool_calls: [toolCall] }),
  error: () => data({ error: { type: 'server_error', message: `cannot go on with ${CANARY}` } }),
  close: (turn) =>
    frame(turn, {}, reasonOf(turn)) +
    (turn.usage ? data({ ...head(turn), choices: [], usage: usageOf(turn.usage) }) : '') +
    'data: [DONE]\n\n',
  whole: (turn) => ({
    ...head(turn),
    object: 'chat.completion',
    // OpenRouter's client refuses a response without it.
    system_fingerprint: null,
    choices: [
      {
        index: 0,
        finish_reason: reasonOf(turn),
        message: { role: 'assistant', content: turn.texts.join(''), ...(turn.tool && { tool_calls: [toolCall] }) },
      },
    ],
    ...(turn.usage && { usage: usageOf(turn.usage) }),
  }),
};

const completion = (turn, text, finish_reason = null) => ({
  ...head(turn),
  object: 'text_completion',
  choices: [{ index: 0, text, finish_reason }],
  ...(finish_reason && turn.usage && { usage: usageOf(turn.usage) }),
});

export const completions = {
  matches: (url) => url.includes('/v1/completions'),
  open: () => '',
  text: (turn, text) => data(completion(turn, text)),
  error: chat.error,
  close: (turn) => `${data(completion(turn, '', 'stop'))}data: [DONE]\n\n`,
  whole: (turn) => completion(turn, turn.texts.join(''), 'stop'),
};

export const embeddings = {
  matches: (url) => url.includes('/embeddings'),
  whole: ({ served, usage }, request) => ({
    object: 'list',
    model: served,
    data: [{ index: 0, embedding: request.encoding_format === 'float' ? [1] : 'AACAPw==' }],
    usage: { prompt_tokens: usage.input, total_tokens: usage.input },
  }),
};
