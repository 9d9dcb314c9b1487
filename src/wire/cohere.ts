import { count, fields, items, type Fields } from './json.ts';
import { chatPrompt } from './openai-chat.ts';
import { parametersIn } from './parameters.ts';
import type { Reading } from './reading.ts';
import type { Wire } from './wire.ts';

/** Version 2 of Cohere's chat API. */
export const cohereChat: Wire = {
  announcesFinish: true,

  read(payload, reading) {
    const event = fields(payload);
    const delta = fields(event.delta);
    const message = fields(delta.message ?? event.message);
    reading.identify(event.id, undefined);
    reading.addReasoning(message.tool_plan);
    if (event.type === undefined) {
      for (const block of items(message.content)) readContent(fields(block), reading);
      for (const call of items(message.tool_calls)) readToolCall(fields(call), undefined, reading);
      readEnd(event, reading);
    } else if (event.type === 'content-delta' || event.type === 'content-start') {
      readContent(fields(message.content), reading);
    } else if (event.type === 'tool-call-start' || event.type === 'tool-call-delta') {
      readToolCall(fields(message.tool_calls), event.index ?? 0, reading);
    } else if (event.type === 'message-end') readEnd(delta, reading);
  },

  parameters(body) {
    const request = fields(body);
    return parametersIn({ ...request, top_p: request.p, top_k: request.k }, fields(request.response_format).type);
  },
  prompt: chatPrompt,
};

export const cohereEmbeddings: Wire = {
  announcesFinish: false,
  read(payload, reading) {
    reading.identify(fields(payload).id, undefined);
    readUsage(fields(fields(payload).meta), reading);
  },
};

function readContent(block: Fields, reading: Reading): void {
  reading.addReasoning(block.thinking);
  reading.addText(block.text);
}

function readToolCall(call: Fields, key: unknown, reading: Reading): void {
  reading.addToolCall(key, call.id, fields(call.function).name, fields(call.function).arguments);
}

/** This format has no error frame: a failure is a `message-end` that says so. */
function readEnd({ finish_reason: reason, usage, error }: Fields, reading: Reading): void {
  readUsage(fields(usage), reading);
  if (error) reading.error = { code: reason, message: error };
  else reading.finishChoice(reason);
}

/** The GenAI conventions ask for billed tokens where there are both. `cached_tokens` is a share of the others. */
function readUsage(usage: Fields, reading: Reading): void {
  const tokens = fields(usage.billed_units ?? usage.tokens);
  reading.setUsage({
    input: count(tokens.input_tokens),
    output: count(tokens.output_tokens),
    cacheRead: usage.billed_units ? undefined : count(usage.cached_tokens),
  });
}
