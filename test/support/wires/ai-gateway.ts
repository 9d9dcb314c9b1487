import { CANARY, data, TOOL_ARGUMENTS } from './sse.ts';

const toolCall = {
  type: 'tool-call',
  toolCallId: 'call-1',
  toolName: 'weather',
  input: JSON.stringify(TOOL_ARGUMENTS),
};
const idsOf = ({ served }) => ({ id: 'response-1', modelId: served });

/** `isFlat` is for version 2 of the specification, which `ai` 5 speaks. Later ones nest the reason and the counts. */
function gatewayAt(path, isFlat) {
  function endOf({ tool, usage }) {
    const unified = tool ? 'tool-calls' : 'stop';
    const { input, output, cached } = usage ?? {};
    if (isFlat) {
      return { finishReason: unified, usage: { inputTokens: input, outputTokens: output, cachedInputTokens: cached } };
    }
    return {
      finishReason: { unified, raw: unified },
      usage: { inputTokens: { total: input, cacheRead: cached }, outputTokens: { total: output } },
    };
  }
  return {
    matches: (url) => path.test(url),
    model: (_, headers) => headers['ai-language-model-id'],
    isStreamed: (_, headers) => headers['ai-language-model-streaming'] === 'true',
    open: (turn) =>
      data({ type: 'stream-start', warnings: [] }) +
      data({ type: 'response-metadata', ...idsOf(turn) }) +
      data({ type: 'text-start', id: 'text-1' }),
    think: (turn) =>
      data({ type: 'reasoning-start', id: 'thought-1' }) +
      data({ type: 'reasoning-delta', id: 'thought-1', delta: turn.think }),
    text: (_, delta) => data({ type: 'text-delta', id: 'text-1', delta }),
    tool: () => data(toolCall),
    error: () => data({ type: 'error', error: { type: 'server_error', message: `cannot go on with ${CANARY}` } }),
    close: (turn) => data({ type: 'text-end', id: 'text-1' }) + data({ type: 'finish', ...endOf(turn) }),
    whole: (turn) => ({
      content: [{ type: 'text', text: turn.texts.join('') }, ...(turn.tool ? [toolCall] : [])],
      response: idsOf(turn),
      ...endOf(turn),
    }),
  };
}

export const aiGateways = [
  gatewayAt(/\/v1\/ai\/language-model/, true),
  gatewayAt(/\/v[34]\/ai\/language-model/, false),
];
