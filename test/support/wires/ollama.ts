import { CANARY, TOOL_ARGUMENTS } from './sse.ts';

const line = (value) => `${JSON.stringify(value)}\n`;
const toolCalls = [{ id: 'call-1', function: { name: 'weather', arguments: TOOL_ARGUMENTS } }];

/** `place` puts a message's fields where the endpoint has them. */
function ollamaAt(path, place) {
  const part = ({ served }, message) => ({ model: served, ...place({ content: '', ...message }), done: false });
  const last = (turn, message) => ({
    ...part(turn, message),
    done: true,
    done_reason: 'stop',
    prompt_eval_count: turn.usage?.input,
    eval_count: turn.usage?.output,
  });
  return {
    matches: (url) => url.includes(path),
    isStreamed: (_url, _headers, body) => body.stream !== false,
    contentType: 'application/x-ndjson',
    open: () => '',
    think: (turn) => line(part(turn, { thinking: turn.think })),
    text: (turn, content) => line(part(turn, { content })),
    tool: (turn) => line(part(turn, { tool_calls: toolCalls })),
    error: () => line({ error: `cannot go on with ${CANARY}` }),
    close: (turn) => line(last(turn)),
    whole: (turn) => last(turn, { content: turn.texts.join(''), ...(turn.tool && { tool_calls: toolCalls }) }),
  };
}

export const ollamaChat = ollamaAt('/api/chat', (message) => ({ message: { role: 'assistant', ...message } }));
export const ollamaGenerate = ollamaAt('/api/generate', ({ content, thinking }) => ({ response: content, thinking }));
