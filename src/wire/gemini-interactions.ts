import { mediaUnits } from './gemini.ts';
import { count, fields, items, shortText, type Fields } from './json.ts';
import type { Message, Part } from './messages.ts';
import { parametersIn } from './parameters.ts';
import type { Reading } from './reading.ts';
import { addKnown, withReasoning } from './usage.ts';
import type { Wire } from './wire.ts';
import * as parts from './parts.ts';

/** This API has a status where the others have a finish reason. Those left out are a failure, or not an end. */
const FINISH_REASONS = new Map<unknown, string>([
  ['completed', 'stop'],
  ['requires_action', 'tool_calls'],
  ...['incomplete', 'cancelled', 'budget_exceeded', 'requires_continuation'].map((end) => [end, end] as const),
]);
const MEDIA: readonly unknown[] = ['image', 'audio', 'video', 'document'];

/** Gemini's Interactions API. Its first revision had `content.*` events and `outputs` in place of steps. */
export const geminiInteractions: Wire = {
  announcesFinish: true,

  read(payload, reading) {
    const event = fields(payload);
    if (event.error) reading.error = event.error;
    switch (event.event_type) {
      case 'step.start':
        return readStep(fields(event.step), event.index ?? 0, reading);
      case 'step.delta':
      case 'content.delta':
        return readStep(fields(event.delta), event.index ?? 0, reading);
      case 'interaction.status_update':
        return readState(event, reading);
      case 'error':
        reading.error ??= {};
        return;
      case undefined:
        for (const step of items(event.steps ?? event.outputs)) readStep(fields(step), undefined, reading);
        return readState(event, reading);
      default:
        if (event.interaction) readState(fields(event.interaction), reading);
    }
  },

  parameters(body) {
    const { generation_config: settings, response_format: format, response_mime_type: mimeType } = fields(body);
    return parametersIn(settings, mimeType ?? fields([format].flat()[0]).mime_type);
  },
  prompt(body) {
    const { system_instruction: system, input } = fields(body);
    const entries: unknown[] = [input ?? []].flat();
    const isOneTurn = entries.length > 0 && entries.every(isContent);
    return {
      system: parts.text(system),
      messages: isOneTurn ? [{ role: 'user', parts: entries.flatMap(toParts) }] : entries.map(fields).map(toMessage),
    };
  },
};

/** A whole step, or with an `index`, its start or a delta of it. */
function readStep(step: Fields, index: unknown, reading: Reading): void {
  switch (step.type) {
    case 'model_output':
      for (const content of items(step.content)) readContent(fields(content), reading);
      return;
    case 'thought':
      for (const summary of items(step.summary)) reading.addReasoning(fields(summary).text);
      return;
    case 'thought_summary':
      return reading.addReasoning(fields(step.content).text);
    case 'arguments_delta':
      return reading.addToolCall(index, undefined, undefined, step.arguments);
    default: {
      if (!shortText(step.type)?.endsWith('_call')) return readContent(step, reading);
      // A streamed call opens with empty arguments, which its deltas then replace.
      const isPlaceholder = index !== undefined && Object.keys(fields(step.arguments)).length === 0;
      reading.addToolCall(index, step.id, step.name ?? step.type, isPlaceholder ? undefined : step.arguments);
    }
  }
}

function readContent(content: Fields, reading: Reading): void {
  if (content.type === 'text') reading.addText(content.text);
  else if (MEDIA.includes(content.type) && (content.data || content.uri)) reading.isOutput = true;
}

function readState(interaction: Fields, reading: Reading): void {
  reading.identify(interaction.id, interaction.model);
  reading.billing.served('service_tier', interaction.service_tier);
  if (interaction.usage) readUsage(fields(interaction.usage), reading);
  if (interaction.status === 'failed') reading.error ??= items(interaction.errors)[0] ?? {};
  else reading.finishChoice(FINISH_REASONS.get(interaction.status));
}

function readUsage(totals: Fields, reading: Reading): void {
  const usage = {
    input: addKnown(count(totals.total_input_tokens), count(totals.total_tool_use_tokens)),
    output: count(totals.total_output_tokens),
    cacheRead: count(totals.total_cached_tokens),
    reasoning: count(totals.total_thought_tokens),
    pricedUnits: mediaUnits(
      totals.input_tokens_by_modality,
      totals.cached_tokens_by_modality,
      totals.output_tokens_by_modality,
    ),
  };
  // Thoughts are counted apart unless the total shows otherwise.
  reading.setUsage(withReasoning(usage, count(totals.total_tokens) ?? Infinity));
  for (const { type, count: uses } of items(totals.grounding_tool_count).map(fields)) {
    if (type === 'google_search') reading.billing.webSearches = count(uses) ?? 0;
    else if (type === 'google_maps' && uses) reading.billing.hasUncountedWork = true;
  }
}

function isContent(entry: unknown): boolean {
  return typeof entry === 'string' || fields(entry).type === 'text' || MEDIA.includes(fields(entry).type);
}

/** A step, or a turn of the first revision, which has a role. */
function toMessage(step: Fields): Message {
  if (step.type === 'function_result') return { role: 'tool', parts: toParts(step) };
  const given = step.role ?? (step.type === 'user_input' ? 'user' : step.type === 'system_input' ? 'system' : 'model');
  const role = given === 'model' ? 'assistant' : (shortText(given) ?? 'user');
  return { role, parts: [step.content ?? step].flat().flatMap(toParts) };
}

function toParts(entry: unknown): Part[] {
  if (typeof entry === 'string') return parts.text(entry);
  const block = fields(entry);
  if (block.type === 'function_call') return [parts.toolCall(block.id, block.name, block.arguments)];
  if (block.type === 'function_result') return [parts.toolResponse(block.call_id, parts.toolResult(block.result))];
  if (block.type === 'thought')
    return items(block.summary).flatMap((part) => parts.text(fields(part).text, 'reasoning'));
  return parts.ofContent([block]);
}
