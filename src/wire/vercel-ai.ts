// What the models of Vercel's AI SDK yield and return, in versions 2 to 4 of its provider specification.
// Vercel's AI Gateway sends the same values as JSON.
import { readAnthropicUsage } from './anthropic-usage.ts';
import { readGeminiUsage } from './gemini.ts';
import { amount, count, fields, items, type Fields } from './json.ts';
import { blockMessages, type Part, type Prompt } from './messages.ts';
import { readOpenAiUsage } from './openai-usage.ts';
import { parametersIn } from './parameters.ts';
import type { Reading } from './reading.ts';
import type { Usage } from './usage.ts';
import type { Wire } from './wire.ts';
import * as parts from './parts.ts';

/** Models send a finish part even after a cut body, with one of these and no reason from the provider. */
const NO_FINISH: readonly unknown[] = ['interrupted', 'other', 'unknown', 'error'];
const CACHE_READ_KEY = /cached|cache_?(read|hit)/i;
const CACHE_WRITE_KEY = /cache_?(write|creation)/i;
const REASONING_KEY = /reasoning|thought|thinking/i;
/** A tool call that came in deltas is then repeated whole. */
const streamedToolCalls = new WeakMap<Reading, Set<unknown>>();

/** One call of a language model: its stream parts, or its whole result. */
export const aiModel: Wire = {
  announcesFinish: true,

  read(payload, reading) {
    const part = fields(payload);
    switch (part.type) {
      case 'response-metadata':
        return reading.identify(part.id, part.modelId);
      case 'error':
        reading.error ??= part.error ?? {};
        return;
      case 'finish':
        return readFinish(part, reading);
      case undefined:
        if (part.error) reading.error ??= part.error;
        reading.identify(fields(part.response).id, fields(part.response).modelId);
        for (const content of items(part.content)) readOutput(content, reading);
        return readFinish(part, reading);
      default:
        readOutput(part, reading);
    }
  },

  parameters: (body) => parametersIn(body, fields(fields(body).responseFormat).type),
  prompt: readPrompt,
};

/** The parts of all the calls of an operation. One call's finish or error is not the operation's. */
export const aiOutput: Wire = { announcesFinish: false, read: readOutput };

export const aiEmbeddings: Wire = {
  announcesFinish: false,
  read(payload, reading) {
    const { usage, providerMetadata } = fields(payload);
    reading.setUsage({ input: count(fields(usage).tokens) });
    readBilling(fields(providerMetadata), reading);
  },
};

function readOutput(payload: unknown, reading: Reading): void {
  const part = fields(payload);
  switch (part.type) {
    case 'text-delta':
    case 'text':
      return reading.addText(part.delta ?? part.text);
    case 'reasoning-delta':
    case 'reasoning':
      return reading.addReasoning(part.delta ?? part.text);
    case 'tool-input-start':
      streamedToolCalls.set(reading, (streamedToolCalls.get(reading) ?? new Set()).add(part.id));
      return reading.addToolCall(part.id, part.id, part.toolName, undefined);
    case 'tool-input-delta':
      if (part.delta) reading.addToolCall(part.id, undefined, undefined, part.delta);
      return;
    case 'tool-call':
      if (streamedToolCalls.get(reading)?.delete(part.toolCallId)) return;
      return reading.addToolCall(undefined, part.toolCallId, part.toolName, part.input);
    case 'file':
    case 'reasoning-file':
      reading.isOutput = true;
  }
}

function readFinish({ finishReason, usage, providerMetadata }: Fields, reading: Reading): void {
  const { raw, unified = finishReason } = fields(finishReason);
  if (unified !== 'interrupted') reading.finishChoice(raw ?? (NO_FINISH.includes(unified) ? undefined : unified));
  if (unified === 'error') reading.error ??= {};
  readUsage(fields(usage), reading);
  readBilling(fields(providerMetadata), reading);
}

/** The provider's own usage tells more than the model's account of it, and so gives the figures that the socket would. */
function readUsage(usage: Fields, reading: Reading): void {
  const raw = fields(usage.raw);
  if (raw.prompt_tokens || raw.input_tokens_details) readOpenAiUsage(raw, reading);
  else if (raw.input_tokens !== undefined && raw.cache_creation_input_tokens !== undefined)
    readAnthropicUsage(raw, true, reading);
  else if (raw.promptTokenCount) readGeminiUsage(raw, reading);
  else reading.setUsage(usageOf(usage));
}

/** Models nest their counts. Telemetry events and version 2 models have them flat. */
function usageOf(usage: Fields): Usage {
  const input = fields(usage.inputTokens);
  const output = fields(usage.outputTokens);
  const inputDetails = fields(usage.inputTokenDetails);
  const raw = fields(usage.raw);
  // Models put 0 for a detail that the provider left out.
  const detail = (value: unknown, rawKey: RegExp): number | undefined =>
    value === 0 && usage.raw && !hasCount(raw, rawKey) ? undefined : count(value);
  return {
    input: count(input.total ?? usage.inputTokens),
    output: count(output.total ?? usage.outputTokens),
    cacheRead: detail(input.cacheRead ?? inputDetails.cacheReadTokens ?? usage.cachedInputTokens, CACHE_READ_KEY),
    cacheWrite: detail(input.cacheWrite ?? inputDetails.cacheWriteTokens, CACHE_WRITE_KEY),
    reasoning: detail(
      output.reasoning ?? fields(usage.outputTokenDetails).reasoningTokens ?? usage.reasoningTokens,
      REASONING_KEY,
    ),
  };
}

function hasCount(raw: Fields, key: RegExp): boolean {
  const groups = [raw, ...Object.values(raw).map(fields)];
  return groups.some((group) => Object.keys(group).some((each) => typeof group[each] === 'number' && key.test(each)));
}

function readBilling({ openai, gateway, openrouter }: Fields, { billing }: Reading): void {
  billing.served('service_tier', fields(openai).serviceTier);
  // The gateway bills nothing for a call on the app's own key, and says what the provider will.
  const byGateway = Number(fields(gateway).cost) || Number(fields(gateway).marketCost);
  const { cost, costDetails } = fields(fields(openrouter).usage);
  // Without the raw usage, only an upstream bill above the router's shows the app's own key.
  const upstream = amount(fields(costDetails).upstreamInferenceCost) ?? 0;
  const usd = byGateway || (amount(cost) ?? NaN) + (upstream > Number(cost) ? upstream : 0);
  if (usd > 0 && Number.isFinite(usd)) billing.usd ??= usd;
}

/** Telemetry events have `instructions` and `messages`. A model gets both as one `prompt`. */
function readPrompt(body: unknown): Prompt {
  const { instructions, messages, prompt } = fields(body);
  const all = blockMessages(messages ?? prompt, toParts);
  const leading = all.findIndex(({ role }) => role !== 'system');
  const system = all.splice(0, leading === -1 ? all.length : leading).flatMap((message) => message.parts);
  const given = [instructions].flat().flatMap((entry) => parts.text(fields(entry).content ?? entry));
  return { system: [...given, ...system], messages: all };
}

function toParts(part: Fields): Part[] {
  if (part.type === 'text' || part.type === 'reasoning') return parts.text(part.text, part.type);
  if (part.type === 'tool-call') return [parts.toolCall(part.toolCallId, part.toolName, part.input)];
  if (part.type !== 'tool-result') return [parts.omitted(part.type)];
  const { type, value, reason } = fields(part.output);
  return [parts.toolResponse(part.toolCallId, type === 'content' ? parts.toolResult(value) : (value ?? reason))];
}
