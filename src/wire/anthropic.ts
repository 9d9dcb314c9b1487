import { isBilledRefusal, readAnthropicUsage, readRefusal } from './anthropic-usage.ts';
import { fields, items, shortText, type Fields } from './json.ts';
import { blockMessages, type Part } from './messages.ts';
import { parametersIn } from './parameters.ts';
import type { Reading } from './reading.ts';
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
        readAnthropicUsage(fields(message.usage), false, reading);
        return reading.finishChoice(message.stop_reason);
      }
      case 'message_delta':
        return readEnd(fields(event.delta), fields(event.usage), reading);
      case 'message_stop':
        reading.finished = true;
        return;
      case 'message':
        reading.identify(event.id, event.model);
        for (const block of items(event.content)) readBlock(fields(block), undefined, reading);
        return readEnd(event, fields(event.usage), reading);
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
  else if (delta.type === 'signature_delta') reading.hasSealedReasoning = true;
  else if (delta.partial_json) reading.addToolCall(index, undefined, undefined, delta.partial_json);
}

function readBlock(block: Fields, index: unknown, reading: Reading): void {
  if (block.type === 'text') reading.addText(block.text);
  else if (block.type === 'thinking') reading.addReasoning(block.thinking);
  else if (block.type === 'redacted_thinking') reading.isOutput = reading.hasSealedReasoning = true;
  else if (block.type === 'fallback') {
    reading.identify(undefined, fields(block.to).model);
    reading.billing.hasFallenBack = true;
    (reading.billing.billedRefusals ??= []).push(isBilledRefusal(block.trigger));
  } else if (isToolUse(block)) {
    // A streamed call opens with an empty input, which its deltas then replace.
    const isPlaceholder = index !== undefined && Object.keys(fields(block.input)).length === 0;
    reading.addToolCall(index, block.id, block.name, isPlaceholder ? undefined : block.input);
  }
}

function readEnd({ stop_reason: reason, stop_details: details }: Fields, usage: Fields, reading: Reading): void {
  readAnthropicUsage(usage, true, reading);
  if (reason === 'refusal') readRefusal(details, reading);
  reading.finishChoice(reason);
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
