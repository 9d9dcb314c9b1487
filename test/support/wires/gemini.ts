import { CANARY, data, TOOL_ARGUMENTS } from './sse.ts';

const toolCall = { functionCall: { id: 'call-1', name: 'weather', args: TOOL_ARGUMENTS } };
const response = ({ served }, parts, rest = {}) => ({
  responseId: 'response-1',
  modelVersion: served,
  candidates: [{ content: { role: 'model', parts }, ...rest }],
});
const final = (turn, parts) => ({
  ...response(turn, parts, { finishReason: 'STOP' }),
  usageMetadata: turn.usage && {
    promptTokenCount: turn.usage.input,
    candidatesTokenCount: turn.usage.output,
    totalTokenCount: turn.usage.input + turn.usage.output,
    cachedContentTokenCount: turn.usage.cached,
  },
});

export const gemini = {
  matches: (url) => /:(stream)?generateContent/i.test(url),
  model: (url) => /models\/([^:]+):/.exec(url)[1],
  isStreamed: (url) => url.includes(':stream'),
  open: () => '',
  think: (turn) => data(response(turn, [{ text: turn.think, thought: true }])),
  text: (turn, text) => data(response(turn, [{ text }])),
  tool: (turn) => data(response(turn, [toolCall])),
  error: () => data({ error: { code: 503, status: 'UNAVAILABLE', message: `cannot go on with ${CANARY}` } }),
  close: (turn) => data(final(turn, [{ text: '' }])),
  whole: (turn) => final(turn, [{ text: turn.texts.join('') }, ...(turn.tool ? [toolCall] : [])]),
};
