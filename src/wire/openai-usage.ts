import { amount, count, fields } from './json.ts';
import type { Reading } from './reading.ts';
import { outputWithReasoning, usedUnits } from './usage.ts';
import type { Wire } from './wire.ts';

const XAI_TICKS_PER_USD = 1e10;

/** Usage in every OpenAI API, and in the dialects of compatible servers. */
export function readOpenAiUsage(value: unknown, reading: Reading): void {
  const usage = fields(value);
  const inputDetails = fields(usage.prompt_tokens_details ?? usage.input_tokens_details);
  const outputDetails = fields(usage.completion_tokens_details ?? usage.output_tokens_details);
  const total = count(usage.total_tokens);
  const counts = {
    input: count(usage.prompt_tokens ?? usage.input_tokens),
    output: count(usage.completion_tokens ?? usage.output_tokens),
    cacheRead: count(inputDetails.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens),
    cacheWrite: count(inputDetails.cache_write_tokens),
    reasoning: count(outputDetails.reasoning_tokens ?? usage.reasoning_tokens),
    pricedUnits: usedUnits({
      input_audio_tokens: count(inputDetails.audio_tokens),
      output_audio_tokens: count(outputDetails.audio_tokens),
    }),
  };
  counts.output = outputWithReasoning(counts, total);
  reading.setUsage(counts);

  const ticks = amount(usage.cost_in_usd_ticks);
  // With the user's own key, OpenRouter's `cost` is only its fee, and the provider bills the rest.
  const upstream = usage.is_byok === true ? amount(fields(usage.cost_details).upstream_inference_cost) : undefined;
  const billed = ticks === undefined ? amount(fields(usage.cost).total_cost ?? usage.cost) : ticks / XAI_TICKS_PER_USD;
  if (billed !== undefined && billed >= 0) reading.billedUsd = billed + (upstream ?? 0);
}

/** An embedding's usage is all that is read of it. */
export const openAiEmbeddings: Wire = {
  announcesFinish: false,
  read(payload, reading) {
    const { id, model, usage, error } = fields(payload);
    reading.identify(id, model);
    readOpenAiUsage(usage, reading);
    if (error) reading.error = error;
  },
};
