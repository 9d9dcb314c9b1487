import { CANARY, named, TOOL_ARGUMENTS } from './sse.ts';

const toolCall = (input) => ({ id: 'call-1', type: 'function', function: { name: 'weather', arguments: input } });
const event = (type, message) => named({ type, index: 0, delta: { message } });
const endOf = ({ tool, usage }) => ({
  finish_reason: tool ? 'TOOL_CALL' : 'COMPLETE',
  ...(usage && { usage: { billed_units: { input_tokens: usage.input, output_tokens: usage.output } } }),
});

export const cohere = {
  matches: (url) => url.includes('/v2/chat'),
  open: () =>
    named({ type: 'message-start', id: 'response-1', delta: { message: { role: 'assistant' } } }) +
    event('content-start', { content: { type: 'text', text: '' } }),
  think: (turn) => event('content-delta', { content: { thinking: turn.think } }),
  text: (_, text) => event('content-delta', { content: { text } }),
  tool: () =>
    event('tool-call-start', { tool_calls: toolCall('') }) +
    event('tool-call-delta', { tool_calls: { function: { arguments: JSON.stringify(TOOL_ARGUMENTS) } } }),
  error: () => named({ type: 'message-end', delta: { finish_reason: 'ERROR', error: `cannot go on with ${CANARY}` } }),
  close: (turn) =>
    `${named({ type: 'content-end', index: 0 })}${named({ type: 'message-end', delta: endOf(turn) })}data: [DONE]\n\n`,
  whole: (turn) => ({
    id: 'response-1',
    message: {
      role: 'assistant',
      content: [{ type: 'text', text: turn.texts.join('') }],
      ...(turn.tool && { tool_calls: [toolCall(JSON.stringify(TOOL_ARGUMENTS))] }),
    },
    ...endOf(turn),
  }),
};
