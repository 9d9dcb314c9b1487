// The offline table of `@pydantic/genai-prices`. Its network update is never called.
import type * as GenaiPrices from '@pydantic/genai-prices';
import { createRequire } from 'node:module';
import type { ModelPrices } from '../config/prices.ts';
import type { Usage } from '../wire/usage.ts';
import { applyPrices, type Charge } from './charge.ts';

/** Some rates depend on the time of day. */
const LOOKUP_LIFETIME_MS = 60_000;
const MAX_LOOKUPS = 1000;
/** Rates that apply to every call of a model which has them, and that `applyPrices` does not know. */
const SPECIAL_RATES = ['requests_kcount', 'output_reasoning_mtok'];
const TABLE_ID_OF_PROVIDER: Readonly<Record<string, string>> = {
  'aws.bedrock': 'aws',
  'azure.ai.openai': 'azure',
  'gcp.gemini': 'google',
  'gcp.vertex_ai': 'google',
  mistral_ai: 'mistral',
  moonshot_ai: 'moonshotai',
  x_ai: 'x-ai',
};

let library: typeof GenaiPrices | undefined;
const lookups = new Map<string, GenaiPrices.ModelPrice | undefined>();
let lookupsExpireAt = 0;

export function chargeByTable(
  provider: string,
  model: string,
  serviceTier: string | undefined,
  usage: Usage,
): Charge | undefined {
  const calculate = (units: GenaiPrices.Usage): GenaiPrices.PriceCalculationResult => {
    // Loaded at the first price, since it takes longer than all the rest of our start-up.
    library ??= createRequire(__filename)('@pydantic/genai-prices') as typeof GenaiPrices;
    const priceContext = serviceTier ? { service_tier: serviceTier } : undefined;
    return library.calcPrice(units, model, { providerId: TABLE_ID_OF_PROVIDER[provider] ?? provider, priceContext });
  };

  // The library's own sum costs more than the rest of a call, so plain token counts use remembered rates.
  const key = `${provider} ${serviceTier} ${model}`;
  if (Date.now() > lookupsExpireAt || lookups.size >= MAX_LOOKUPS) {
    lookups.clear();
    lookupsExpireAt = Date.now() + LOOKUP_LIFETIME_MS;
  }
  if (!lookups.has(key)) lookups.set(key, calculate({})?.model_price);
  const rates = lookups.get(key);
  if (!rates) return undefined;
  if (!usage.pricedUnits && !SPECIAL_RATES.some((rate) => rate in rates)) {
    const prices = pricesAt(rates, usage);
    return prices && applyPrices(prices, usage);
  }

  const price = calculate({
    input_tokens: usage.input,
    output_tokens: usage.output,
    cache_read_tokens: usage.cacheRead,
    cache_write_tokens: usage.cacheWrite,
    output_reasoning_tokens: usage.reasoning,
    ...usage.pricedUnits,
  })!;
  return { usd: price.total_price, inputUsd: price.total_price - price.output_price, outputUsd: price.output_price };
}

/** A model that the table lists without a rate for the tokens used has no known cost. */
function pricesAt(rates: GenaiPrices.ModelPrice, { input = 0, output }: Usage): ModelPrices | undefined {
  const inputPer1M = rateAt(rates.input_mtok, input);
  const outputPer1M = rateAt(rates.output_mtok, input) ?? (output ? undefined : 0);
  if (inputPer1M === undefined || outputPer1M === undefined) return undefined;
  return {
    inputPer1M,
    outputPer1M,
    cacheReadPer1M: rateAt(rates.cache_read_mtok, input),
    cacheWritePer1M: rateAt(rates.cache_write_mtok, input),
  };
}

/** The size of the input picks the tier, and the tier prices every token. */
function rateAt(rate: GenaiPrices.ModelPrice[string], inputTokens: number): number | undefined {
  if (typeof rate !== 'object') return rate;
  return rate.tiers.findLast((tier) => inputTokens > tier.start)?.price ?? rate.base;
}
