import { count, fields, items, type Fields } from './json.ts';
import { messageList, type Part } from './messages.ts';
import { parametersIn } from './parameters.ts';
import type { Reading } from './reading.ts';
import { inputWithCached, usedUnits } from './usage.ts';
import type { Wire } from './wire.ts';
import * as parts from './parts.ts';

/** Converse and ConverseStream, as the client gives them: each event is an object with one key, its kind. */
export const bedrockConverse: Wire = {
  announcesFinish: true,

  read(payload, reading) {
    const event = fields(payload);
    if (event.contentBlockDelta) {
      const { delta, contentBlockIndex } = fields(event.contentBlockDelta);
      readBlock(fields(delta), contentBlockIndex ?? 0, reading);
    } else if (event.contentBlockStart) {
      const { start, contentBlockIndex } = fields(event.contentBlockStart);
      readBlock(fields(start), contentBlockIndex ?? 0, reading);
    } else if (event.messageStop) {
      reading.finishChoice(fields(event.messageStop).stopReason);
      reading.finished = true;
    } else if (event.metadata) readMetadata(fields(event.metadata), reading);
    else if (event.output) {
      for (const block of items(fields(fields(event.output).message).content))
        readBlock(fields(block), undefined, reading);
      reading.finishChoice(event.stopReason);
      readMetadata(event, reading);
    } else {
      const kind = Object.keys(event)[0];
      if (kind?.endsWith('Exception')) reading.error = { name: kind, ...fields(event[kind]) };
    }
  },

  parameters: (body) => parametersIn(fields(body).inferenceConfig),
  prompt: (body) => ({
    system: toParts(fields(body).system),
    messages: messageList(fields(body).messages, ({ content }) => toParts(content)),
  }),
};

/** A whole block, or with an `index`, its start or a delta of it. */
function readBlock(block: Fields, index: unknown, reading: Reading): void {
  if (block.text) reading.addText(block.text);
  else if (block.toolUse) {
    const call = fields(block.toolUse);
    if (call.name === 'nova_grounding') reading.billing.webSearches++;
    reading.addToolCall(index, call.toolUseId, call.name, call.input);
  } else if (block.reasoningContent) {
    reading.addReasoning(reasoningOf(block));
    const { signature, redactedContent } = fields(block.reasoningContent);
    if (signature || redactedContent) reading.hasSealedReasoning = true;
    if (redactedContent) reading.isOutput = true;
  } else if (block.citationsContent) {
    for (const cited of items(fields(block.citationsContent).content)) reading.addText(fields(cited).text);
  } else if (block.image || block.audio || block.video) reading.isOutput = true;
}

function reasoningOf(block: Fields): unknown {
  const { text, reasoningText } = fields(block.reasoningContent);
  return text ?? fields(reasoningText).text;
}

/** `inputTokens` excludes the cached ones, whose names end in `Count` when Nova is called through InvokeModel. */
function readMetadata(metadata: Fields, reading: Reading): void {
  const usage = fields(metadata.usage);
  const uncached = count(usage.inputTokens);
  const cacheRead = count(usage.cacheReadInputTokens ?? usage.cacheReadInputTokenCount);
  const cacheWrite = count(usage.cacheWriteInputTokens ?? usage.cacheWriteInputTokenCount);
  const writtenForAnHour = items(usage.cacheDetails).find((detail) => fields(detail).ttl === '1h');
  reading.identify(undefined, fields(fields(metadata.trace).promptRouter).invokedModelId);
  reading.billing.served('service_tier', fields(metadata.serviceTier).type);
  reading.billing.served('speed', fields(metadata.performanceConfig).latency);
  reading.setUsage({
    input: inputWithCached(uncached, cacheRead, cacheWrite),
    output: count(usage.outputTokens),
    cacheRead,
    cacheWrite,
    pricedUnits: usedUnits({ cache_write_1h_tokens: count(fields(writtenForAnHour).inputTokens) }),
  });
}

function toParts(blocks: unknown): Part[] {
  return items(blocks)
    .map(fields)
    .flatMap((block) => {
      const call = fields(block.toolUse);
      if (block.toolUse) return [parts.toolCall(call.toolUseId, call.name, call.input)];
      const result = fields(block.toolResult);
      if (block.toolResult) return [parts.toolResponse(result.toolUseId, items(result.content).flatMap(resultItems))];
      if (block.reasoningContent) return parts.text(reasoningOf(block), 'reasoning');
      return block.cachePoint ? [] : textOrOmitted(block);
    });
}

function resultItems(block: unknown): unknown[] {
  const { json } = fields(block);
  return json === undefined ? textOrOmitted(fields(block)) : [json];
}

function textOrOmitted(block: Fields): Part[] {
  return typeof block.text === 'string' ? parts.text(block.text) : [parts.omitted(Object.keys(block)[0])];
}
