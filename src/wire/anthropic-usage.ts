import type { Leg } from './billing.ts';
import { count, fields, items, shortText, type Fields } from './json.ts';
import type { Reading } from './reading.ts';
import { addKnown, addUsage, inputWithCached, latestCount, usedUnits, type Usage } from './usage.ts';

/** A refusal before any output is free in all other categories. See Anthropic's "Refusals and fallback pricing". */
const BILLED_CATEGORIES: readonly unknown[] = ['bio', 'frontier_llm', 'reasoning_extraction'];
const ANSWERING_RUNS: readonly unknown[] = ['message', 'fallback_message'];

export function isBilledRefusal(details: unknown): boolean {
  return BILLED_CATEGORIES.includes(fields(details).category);
}

/** `isFinal` is false for the opening frame, whose output count would pass for the total if the stream were cut. */
export function readAnthropicUsage(usage: Fields, isFinal: boolean, reading: Reading): void {
  const { billing } = reading;
  billing.served('service_tier', usage.service_tier);
  billing.served('speed', usage.speed);
  billing.served('region', usage.inference_geo);
  billing.readCharges(usage);
  const runs = isFinal ? items(usage.iterations).map(fields) : [];
  billing.hasFallenBack ||= runs.some(({ type }) => type === 'fallback_message');
  if (billing.legs && runs.length === 0) return;

  const own = countsIn(usage, billing.legs ? {} : (reading.usage ?? {}), isFinal);
  if (runs.length <= 1 && ANSWERING_RUNS.includes(runs[0]?.type ?? 'message')) return reading.setUsage(own);
  // The top-level counts leave out compactions, advisors and models that declined.
  const legs = legsOf(runs, billing.billedRefusals);
  if (!runs.some(({ type }) => ANSWERING_RUNS.includes(type)))
    legs.push({ model: undefined, usage: own, isFree: false });
  billing.legs = legs;
  reading.setUsage({ ...legs.map((leg): Usage | undefined => leg.usage).reduce(addUsage), reasoning: own.reasoning });
}

/** Each count is a running total, which a later frame may leave out or give as 0. `input_tokens` excludes cached ones. */
function countsIn(usage: Fields, before: Usage, hasOutput: boolean): Usage {
  const given = [usage.input_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens].map(count);
  const uncachedBefore = before.input && before.input - (before.cacheRead ?? 0) - (before.cacheWrite ?? 0);
  // Some proxies learn only at the end how much of the input was cached.
  const isSplitAnew = given.reduce(addKnown) === before.input;
  const [uncached, cacheRead, cacheWrite] = [uncachedBefore, before.cacheRead, before.cacheWrite].map(
    (earlier, index) =>
      isSplitAnew && given[0] !== undefined ? (given[index] ?? earlier) : latestCount(given[index], earlier),
  );
  const forAnHour = count(fields(usage.cache_creation).ephemeral_1h_input_tokens);
  return {
    input: inputWithCached(uncached, cacheRead, cacheWrite),
    output: hasOutput ? count(usage.output_tokens) : undefined,
    cacheRead,
    cacheWrite,
    reasoning: count(fields(usage.output_tokens_details).thinking_tokens),
    pricedUnits: usedUnits({ cache_write_1h_tokens: forAnHour }) ?? before.pricedUnits,
  };
}

function legsOf(runs: readonly Fields[], billedRefusals: readonly boolean[] = []): Leg[] {
  const models = [...new Set(runs.filter(({ type }) => ANSWERING_RUNS.includes(type)).map(({ model }) => model))];
  const fellBack = runs.some(({ type }) => type === 'fallback_message');
  return runs.map((run) => {
    const hop = run.type === 'message' ? models.indexOf(run.model) : -1;
    const declined = fellBack && hop >= 0 && hop < models.length - 1;
    const usage = countsIn(run, {}, true);
    return { model: shortText(run.model), usage, isFree: declined && !usage.output && !billedRefusals[hop] };
  });
}

export function readRefusal(details: unknown, reading: Reading): void {
  const { usage, billing } = reading;
  if (usage?.output === 0 && !billing.legs && !isBilledRefusal(details))
    billing.legs = [{ model: undefined, usage, isFree: true }];
}
