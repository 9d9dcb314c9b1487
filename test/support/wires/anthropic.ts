import { CANARY, named, TOOL_ARGUMENTS } from './sse.ts';

const inputOf = ({ input = 0, cached = 0 } = {}) => ({
  input_tokens: input - cached,
  ...(cached && { cache_read_input_tokens: cached }),
});
const head = ({ served }) => ({ id: 'response-1', type: 'message', role: 'assistant', model: served });
const toolUse = { type: 'tool_use', id: 'call-1', name: 'weather' };
const reasonOf = (turn) => (turn.tool ? 'tool_use' : 'end_turn');

export const anthropic = {
  matches: (url) => url.includes('/messages'),
  open: (turn) =>
    named({
      type: 'message_start',
      message: { ...head(turn), content: [], usage: { ...inputOf(turn.usage), output_tokens: 1 } },
    }) + named({ type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } }),
  think: (turn) =>
    named({ type: 'content_block_delta', index: 0, delta: { type: 'thinking_delta', thinking: turn.think } }),
  text: (_, text) => named({ type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text } }),
  tool: () =>
    named({ type: 'content_block_start', index: 1, content_block: { ...toolUse, input: {} } }) +
    named({
      type: 'content_block_delta',
      index: 1,
      delta: { type: 'input_json_delta', partial_json: JSON.stringify(TOOL_ARGUMENTS) },
    }),
  // Old clients hold each event back until more bytes come.
  ping: named({ type: 'ping' }),
  error: () => named({ type: 'error', error: { type: 'overloaded_error', message: `cannot go on with ${CANARY}` } }),
  close: (turn) =>
    named({ type: 'content_block_stop', index: turn.tool ? 1 : 0 }) +
    named({
      type: 'message_delta',
      delta: { stop_reason: reasonOf(turn) },
      usage: { output_tokens: turn.usage?.output ?? 0 },
    }) +
    named({ type: 'message_stop' }),
  whole: (turn) => ({
    ...head(turn),
    content: [
      { type: 'text', text: turn.texts.join('') },
      ...(turn.tool ? [{ ...toolUse, input: TOOL_ARGUMENTS }] : []),
    ],
    stop_reason: reasonOf(turn),
    usage: { ...inputOf(turn.usage), output_tokens: turn.usage?.output ?? 0 },
  }),
};
