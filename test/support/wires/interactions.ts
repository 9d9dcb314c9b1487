import { CANARY, data, TOOL_ARGUMENTS } from './sse.ts';

const event = (event_type, rest) => `event: ${event_type}\n${data({ event_type, ...rest })}`;
const delta = (index, body) => event('step.delta', { index, delta: body });
const toolCall = { type: 'function_call', id: 'call-1', name: 'weather' };
const head = ({ served }, status) => ({ id: 'response-1', object: 'interaction', model: served, status });
const ended = (turn) => ({
  ...head(turn, turn.tool ? 'requires_action' : 'completed'),
  usage: turn.usage && {
    total_input_tokens: turn.usage.input,
    total_output_tokens: turn.usage.output,
    total_cached_tokens: turn.usage.cached,
    total_tokens: turn.usage.input + turn.usage.output,
  },
});

export const interactions = {
  matches: (url) => url.includes('/interactions'),
  open: (turn) =>
    event('interaction.created', { interaction: head(turn, 'in_progress') }) +
    event('step.start', { index: 0, step: { type: 'model_output' } }),
  think: (turn) => delta(0, { type: 'thought_summary', content: { type: 'text', text: turn.think } }),
  text: (_, text) => delta(0, { type: 'text', text }),
  tool: () =>
    event('step.start', { index: 1, step: { ...toolCall, arguments: {} } }) +
    delta(1, { type: 'arguments_delta', arguments: JSON.stringify(TOOL_ARGUMENTS) }),
  error: () => event('error', { error: { code: 'unavailable', message: `cannot go on with ${CANARY}` } }),
  close: (turn) =>
    event('step.stop', { index: turn.tool ? 1 : 0 }) +
    event('interaction.completed', { interaction: ended(turn) }) +
    'event: done\ndata: [DONE]\n\n',
  whole: (turn) => ({
    ...ended(turn),
    steps: [
      { type: 'model_output', content: [{ type: 'text', text: turn.texts.join('') }] },
      ...(turn.tool ? [{ ...toolCall, arguments: TOOL_ARGUMENTS }] : []),
    ],
  }),
};
