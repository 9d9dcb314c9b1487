import { count, fields } from './json.ts';
import type { Reading } from './reading.ts';
import { readSecondsTaken } from './server-reports.ts';
import { latestCount, usedUnits, withReasoning, type Usage } from './usage.ts';
import type { Wire } from './wire.ts';

/** Usage in every OpenAI API, and in the dialects of compatible servers. */
export function readOpenAiUsage(value: unknown, reading: Reading): void {
  const usage = fields(value);
  const inputDetails = fields(usage.prompt_tokens_details ?? usage.input_tokens_details);
  const outputDetails = fields(usage.completion_tokens_details ?? usage.output_tokens_details);
  const total = count(usage.total_tokens);
  const counts = {
    input: count(usage.prompt_tokens ?? usage.input_tokens),
    output: count(usage.completion_tokens ?? usage.output_tokens),
    // Gateways in front of Claude pass on Anthropic's names, at times beside a 0 under OpenAI's.
    cacheRead: latestCount(
      count(
        inputDetails.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens ?? usage.num_cached_tokens,
      ),
      count(usage.cache_read_input_tokens),
    ),
    cacheWrite: latestCount(
      count(inputDetails.cache_write_tokens ?? inputDetails.cache_creation_tokens),
      count(usage.cache_creation_input_tokens ?? inputDetails.cache_creation_input_tokens),
    ),
    reasoning: count(outputDetails.reasoning_tokens ?? usage.reasoning_tokens),
    pricedUnits: usedUnits({
      input_audio_tokens: count(inputDetails.audio_tokens),
      output_audio_tokens: count(outputDetails.audio_tokens),
      cache_write_1h_tokens: count(
        fields(usage.cache_creation ?? inputDetails.cache_creation_token_details).ephemeral_1h_input_tokens,
      ),
    }),
  };
  counts.input = inputWithCached(counts, total);
  reading.setUsage(withReasoning(counts, total));
  readSecondsTaken(usage, reading);

  const { billing } = reading;
  billing.readCharges(usage);
  if (fields(inputDetails.cache_write_tokens_details).ttl_12h_tokens) billing.served('cache_ttl', '12h');
}

/** Some gateways count cached tokens apart, as Anthropic does. */
function inputWithCached(
  { input, output = 0, cacheRead = 0, cacheWrite = 0, reasoning }: Usage,
  total?: number,
): number | undefined {
  const cached = cacheRead + cacheWrite;
  if (input === undefined) return undefined;
  // xAI counts reasoning apart, and that may happen to be as much.
  const isInTotal = total === input + cached + output && cached !== reasoning;
  return cached > input || isInTotal ? input + cached : input;
}

/** An embedding's usage is all that is read of it. */
export const openAiEmbeddings: Wire = {
  announcesFinish: false,
  read(payload, reading) {
    const { id, model, usage, error } = fields(payload);
    reading.identify(id, model);
    // Voyage and Jina give only a total.
    readOpenAiUsage({ prompt_tokens: fields(usage).total_tokens, ...fields(usage) }, reading);
    if (error) reading.error = error;
  },
};
