import { CANARY, named, TOOL_ARGUMENTS } from './sse.ts';

const message = (text) => ({
  id: 'item-1',
  type: 'message',
  role: 'assistant',
  status: 'completed',
  content: text === undefined ? [] : [{ type: 'output_text', text, annotations: [] }],
});
const toolCall = {
  id: 'item-2',
  type: 'function_call',
  call_id: 'call-1',
  name: 'weather',
  arguments: JSON.stringify(TOOL_ARGUMENTS),
  status: 'completed',
};
const head = ({ served }, status) => ({
  id: 'response-1',
  object: 'response',
  created_at: 1,
  model: served,
  status,
  output: [],
});
const place = { item_id: 'item-1', output_index: 0, content_index: 0 };

const whole = (turn) => ({
  ...head(turn, 'completed'),
  output: [message(turn.texts.join('')), ...(turn.tool ? [toolCall] : [])],
  usage: turn.usage && {
    input_tokens: turn.usage.input,
    output_tokens: turn.usage.output,
    total_tokens: turn.usage.input + turn.usage.output,
    ...(turn.usage.cached && { input_tokens_details: { cached_tokens: turn.usage.cached } }),
  },
});

export const responses = {
  matches: (url) => url.includes('/responses'),
  open: (turn) =>
    named({ type: 'response.created', response: head(turn, 'in_progress') }) +
    named({ type: 'response.output_item.added', output_index: 0, item: message(undefined) }) +
    named({ type: 'response.content_part.added', ...place, part: { type: 'output_text', text: '', annotations: [] } }),
  think: (turn) =>
    named({ type: 'response.reasoning_summary_text.delta', ...place, summary_index: 0, delta: turn.think }),
  text: (_, delta) => named({ type: 'response.output_text.delta', ...place, delta }),
  tool: () =>
    named({ type: 'response.output_item.added', output_index: 1, item: { ...toolCall, arguments: '' } }) +
    named({
      type: 'response.function_call_arguments.delta',
      item_id: 'item-2',
      output_index: 1,
      delta: toolCall.arguments,
    }) +
    named({ type: 'response.output_item.done', output_index: 1, item: toolCall }),
  error: (turn) =>
    named({
      type: 'response.failed',
      sequence_number: 9,
      response: { ...head(turn, 'failed'), error: { code: 'server_error', message: `cannot go on with ${CANARY}` } },
    }),
  close: (turn) => named({ type: 'response.completed', response: whole(turn) }),
  whole,
};
