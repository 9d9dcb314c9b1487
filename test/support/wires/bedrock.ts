import { crc32 } from 'node:zlib';
import { anthropic } from './anthropic.ts';
import { CANARY, TOOL_ARGUMENTS } from './sse.ts';

function bigEndian(value, bytes) {
  const buffer = Buffer.alloc(bytes);
  buffer.writeUIntBE(value, 0, bytes);
  return buffer;
}

const STRING = 7;
const withChecksum = (...parts) => Buffer.concat([...parts, bigEndian(crc32(Buffer.concat(parts)), 4)]);
const header = ([key, value]) => [
  Buffer.from([key.length, ...Buffer.from(key), STRING]),
  bigEndian(value.length, 2),
  Buffer.from(value),
];

/** One message of AWS's binary event stream. */
export function frame(kind, body, messageType = 'event') {
  const named = { ':message-type': messageType, [`:${messageType}-type`]: kind, ':content-type': 'application/json' };
  const headers = Buffer.concat(Object.entries(named).flatMap(header));
  const payload = Buffer.from(JSON.stringify(body));
  const prelude = withChecksum(bigEndian(headers.length + payload.length + 16, 4), bigEndian(headers.length, 4));
  return withChecksum(prelude, headers, payload);
}

const delta = (contentBlockIndex, body) => frame('contentBlockDelta', { contentBlockIndex, delta: body });
const toolUse = { toolUseId: 'call-1', name: 'weather' };
const stopReason = (turn) => (turn.tool ? 'tool_use' : 'end_turn');
const usageOf = ({ usage }) =>
  usage && {
    inputTokens: usage.input - (usage.cached ?? 0) - (usage.written ?? 0),
    outputTokens: usage.output,
    totalTokens: usage.input + usage.output,
    cacheReadInputTokens: usage.cached,
    cacheWriteInputTokens: usage.written,
  };

export const bedrock = {
  matches: (url) => /\/converse(-stream)?$/.test(url),
  model: (url) => decodeURIComponent(url.split('/')[2]),
  isStreamed: (url) => url.endsWith('-stream'),
  contentType: 'application/vnd.amazon.eventstream',
  headers: { 'x-amzn-requestid': 'response-1' },
  open: () => frame('messageStart', { role: 'assistant' }),
  think: (turn) => delta(0, { reasoningContent: { text: turn.think } }),
  text: (turn, text) => delta(1, { text }),
  tool: () =>
    Buffer.concat([
      frame('contentBlockStart', { contentBlockIndex: 2, start: { toolUse } }),
      delta(2, { toolUse: { input: JSON.stringify(TOOL_ARGUMENTS) } }),
    ]),
  error: () => frame('modelStreamErrorException', { message: `cannot go on with ${CANARY}` }, 'exception'),
  close: (turn) =>
    Buffer.concat([
      frame('messageStop', { stopReason: stopReason(turn) }),
      frame('metadata', { usage: usageOf(turn), metrics: { latencyMs: 1 } }),
    ]),
  whole: (turn) => ({
    output: {
      message: {
        role: 'assistant',
        content: [
          { text: turn.texts.join('') },
          ...(turn.tool ? [{ toolUse: { ...toolUse, input: TOOL_ARGUMENTS } }] : []),
        ],
      },
    },
    stopReason: stopReason(turn),
    usage: usageOf(turn),
  }),
};

/** Claude's server-sent events, each as a chunk of an event stream. */
const asChunks = (write) => (turn, text) =>
  Buffer.concat(
    write(turn, text)
      .match(/(?<=^data: ).*/gm)
      .map((json) => frame('chunk', { bytes: Buffer.from(json).toString('base64') })),
  );

export const bedrockInvoke = {
  ...bedrock,
  ...Object.fromEntries(['open', 'think', 'text', 'tool', 'close'].map((part) => [part, asChunks(anthropic[part])])),
  matches: (url) => /\/invoke(-with-response-stream)?$/.test(url),
  whole: anthropic.whole,
};
