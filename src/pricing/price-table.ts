// The offline table of `@pydantic/genai-prices`. Its network update is never called.
import type * as GenaiPrices from '@pydantic/genai-prices';
import { createRequire } from 'node:module';
import type { ModelPrices } from './prices.ts';
import type { Usage } from '../wire/usage.ts';
import { applyPrices, type Charge } from './charge.ts';

/** Some rates depend on the time of day. */
const LISTING_LIFETIME_MS = 60_000;
const MAX_LISTINGS = 1000;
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

interface Listing {
  readonly provider: string;
  readonly serviceTier: string | undefined;
  readonly rates: GenaiPrices.ModelPrice | undefined;
  readonly hasSpecialRates: boolean;
}

let library: typeof GenaiPrices | undefined;
const listingsByModel = new Map<string, Listing[]>();
let listingCount = 0;
let listingsExpireAt = 0;

/** The library's own sum costs more than the rest of a call, so plain token counts use remembered rates. */
export function chargeByTable(
  provider: string,
  model: string,
  serviceTier: string | undefined,
  usage: Usage,
): Charge | undefined {
  const { rates, hasSpecialRates } = listingOf(provider, model, serviceTier);
  if (!rates) return undefined;
  if (!usage.pricedUnits && !hasSpecialRates) {
    const prices = pricesAt(rates, usage);
    return prices && applyPrices(prices, usage);
  }

  const price = calculate(provider, model, serviceTier, {
    input_tokens: usage.input,
    output_tokens: usage.output,
    cache_read_tokens: usage.cacheRead,
    cache_write_tokens: usage.cacheWrite,
    output_reasoning_tokens: usage.reasoning,
    ...usage.pricedUnits,
  })!;
  return { usd: price.total_price, inputUsd: price.total_price - price.output_price, outputUsd: price.output_price };
}

function listingOf(provider: string, model: string, serviceTier: string | undefined): Listing {
  if (Date.now() > listingsExpireAt || listingCount >= MAX_LISTINGS) {
    listingsByModel.clear();
    listingCount = 0;
    listingsExpireAt = Date.now() + LISTING_LIFETIME_MS;
  }
  const listings = listingsByModel.get(model) ?? [];
  for (const known of listings) if (known.provider === provider && known.serviceTier === serviceTier) return known;

  const rates = calculate(provider, model, serviceTier, {})?.model_price;
  const listing = {
    provider,
    serviceTier,
    rates,
    hasSpecialRates: SPECIAL_RATES.some((rate) => rates?.[rate] !== undefined),
  };
  listingsByModel.set(model, [...listings, listing]);
  listingCount++;
  return listing;
}

function calculate(
  provider: string,
  model: string,
  serviceTier: string | undefined,
  units: GenaiPrices.Usage,
): GenaiPrices.PriceCalculationResult {
  // Loaded at the first price, to keep it off the start-up path.
  library ??= createRequire(__filename)('@pydantic/genai-prices') as typeof GenaiPrices;
  const priceContext = serviceTier ? { service_tier: serviceTier } : undefined;
  return library.calcPrice(units, model, { providerId: TABLE_ID_OF_PROVIDER[provider] ?? provider, priceContext });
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
