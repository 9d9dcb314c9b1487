import { count, fields, items, shortText, type Fields } from './json.ts';
import { blockMessages, type Part } from './messages.ts';
import { parametersIn } from './parameters.ts';
import type { Reading } from './reading.ts';
import { usedUnits } from './usage.ts';
import type { Wire } from './wire.ts';
import * as parts from './parts.ts';

/** The Messages API. */
export const anthropicMessages: Wire = {
  announcesFinish: true,

  read(payload, reading) {
    const event = fields(payload);
    switch (event.type) {
      case 'content_block_delta':
        return readDelta(fields(event.delta), event.index, reading);
      case 'content_block_start':
        return readBlock(fields(event.content_block), event.index, reading);
      case 'message_start': {
        const message = fields(event.message);
        reading.identify(message.id, message.model);
        // Its output count is a placeholder, and would pass for the total if the stream were cut.
        readUsage(fields(message.usage), undefined, reading);
        return reading.finishChoice(message.stop_reason);
      }
      case 'message_delta':
        return readEnd(fields(event.delta).stop_reason, fields(event.usage), reading);
      case 'message_stop':
        reading.finished = true;
        return;
      case 'message':
        reading.identify(event.id, event.model);
        for (const block of items(event.content)) readBlock(fields(block), undefined, reading);
        return readEnd(event.stop_reason, fields(event.usage), reading);
      case 'error':
        reading.error = event.error ?? event;
        return;
      default:
        // Proxies such as LiteLLM send their own errors in OpenAI's form, with no type.
        if (event.error) reading.error = event.error;
    }
  },

  parameters: (body) => parametersIn(body),
  prompt: (body) => ({
    system: parts.ofContent(fields(body).system),
    messages: blockMessages(fields(body).messages, blockParts),
  }),
};

function readDelta(delta: Fields, index: unknown, reading: Reading): void {
  if (delta.type === 'text_delta') reading.addText(delta.text);
  else if (delta.type === 'thinking_delta') reading.addReasoning(delta.thinking);
  else if (delta.partial_json) reading.addToolCall(index, undefined, undefined, delta.partial_json);
}

function readBlock(block: Fields, index: unknown, reading: Reading): void {
  if (block.type === 'text') reading.addText(block.text);
  else if (block.type === 'thinking') reading.addReasoning(block.thinking);
  else if (block.type === 'redacted_thinking') reading.isOutput = true;
  else if (isToolUse(block)) {
    // A streamed call opens with an empty input, which its deltas then replace.
    const isPlaceholder = index !== undefined && Object.keys(fields(block.input)).length === 0;
    reading.addToolCall(index, block.id, block.name, isPlaceholder ? undefined : block.input);
  }
}

function readEnd(stopReason: unknown, usage: Fields, reading: Reading): void {
  readUsage(usage, count(usage.output_tokens), reading);
  reading.finishChoice(stopReason);
}

/** Each count is a running total that a later frame may leave out. `input_tokens` excludes the cached ones. */
function readUsage(usage: Fields, output: number | undefined, reading: Reading): void {
  const before = reading.usage ?? {};
  const uncachedBefore =
    before.input === undefined ? undefined : before.input - (before.cacheRead ?? 0) - (before.cacheWrite ?? 0);
  const uncached = count(usage.input_tokens) ?? uncachedBefore;
  const cacheRead = count(usage.cache_read_input_tokens) ?? before.cacheRead;
  const cacheWrite = count(usage.cache_creation_input_tokens) ?? before.cacheWrite;
  reading.setUsage({
    input: uncached === undefined ? undefined : uncached + (cacheRead ?? 0) + (cacheWrite ?? 0),
    output: output ?? before.output,
    cacheRead,
    cacheWrite,
    reasoning: count(fields(usage.output_tokens_details).thinking_tokens) ?? before.reasoning,
    pricedUnits: usedUnits({
      cache_write_1h_tokens:
        count(fields(usage.cache_creation).ephemeral_1h_input_tokens) ?? before.pricedUnits?.cache_write_1h_tokens,
      web_searches: count(fields(usage.server_tool_use).web_search_requests) ?? before.pricedUnits?.web_searches,
    }),
  });
}

function isToolUse(block: Fields): boolean {
  return shortText(block.type)?.endsWith('tool_use') ?? false;
}

function blockParts(block: Fields): Part[] {
  if (isToolUse(block)) return [parts.toolCall(block.id, block.name, block.input)];
  if (block.type === 'tool_result') return [parts.toolResponse(block.tool_use_id, parts.toolResult(block.content))];
  if (block.type === 'thinking') return parts.text(block.thinking, 'reasoning');
  return parts.ofContent([block]);
}
