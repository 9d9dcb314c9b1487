// What a Registry's adapters yield and return. A patched client under the adapter tells more, and then stands instead.
import { jsonText } from '../support/text.ts';
import { count, fields, type Fields } from './json.ts';
import { blockMessages, type Part } from './messages.ts';
import { parametersIn } from './parameters.ts';
import type { Usage } from './usage.ts';
import type { Wire } from './wire.ts';
import * as parts from './parts.ts';

const portRequest: Omit<Wire, 'read'> = {
  announcesFinish: false,
  parameters: (body) => parametersIn(body),
  prompt: (body) => ({
    system: parts.text(fields(body).instructions),
    messages: blockMessages(fields(body).messages, blockParts),
  }),
};

export const portText: Wire = { ...portRequest, read: (chunk, reading) => reading.addText(chunk) };

export const portStructured: Wire = {
  ...portRequest,
  cumulative: true,
  read(partial, reading) {
    reading.transcript?.clear();
    reading.isOutput = true;
    reading.addText(jsonText(partial));
  },
};

export const portChat: Wire = {
  ...portRequest,
  read(payload, reading) {
    const event = fields(payload);
    if (event.type === 'text-delta') reading.addText(event.text);
    else if (event.type === 'tool-call') {
      reading.addToolCall(undefined, event.toolCallId, event.toolName, event.rawArguments);
    } else if (event.type === 'step-finish') reading.finishChoice(event.stopReason);
    else if (event.type === 'error') reading.error = event.error ?? {};
    else if (event.type === 'finish') {
      reading.finished = true;
      reading.setUsage(portUsage(event.usage));
    }
  },
};

/** The result of any method that does not stream. */
export const portResult: Wire = {
  ...portRequest,
  read(payload, reading) {
    const { text, data } = fields(payload);
    reading.addText(text ?? (typeof data === 'string' ? data : jsonText(data)));
  },
};

export function portUsage(value: unknown): Usage {
  const usage = fields(value);
  const input = count(usage.inputTokens);
  const cacheRead = count(usage.cacheReadTokens);
  const cacheWrite = count(usage.cacheWriteTokens);
  const cached = (cacheRead ?? 0) + (cacheWrite ?? 0);
  return {
    // More cached tokens than input shows an adapter that counts them apart.
    input: input !== undefined && cached > input ? input + cached : input,
    output: count(usage.outputTokens),
    cacheRead,
    cacheWrite,
    reasoning: count(usage.reasoningTokens),
  };
}

function blockParts(block: Fields): Part[] {
  if (block.type === 'tool_use') return [parts.toolCall(block.id, block.name, block.input)];
  if (block.type === 'tool_result') return [parts.toolResponse(block.toolUseId, parts.toolResult(block.content))];
  return parts.ofContent([block]);
}
