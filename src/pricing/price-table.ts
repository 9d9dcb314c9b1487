// The offline table of `@pydantic/genai-prices`. Its network update is never called.
import type * as GenaiPrices from '@pydantic/genai-prices';
import { hasListPrice, priceIdOf } from '../wire/providers.ts';
import type { Usage } from '../wire/usage.ts';
import { applyPrices, type Charge } from './charge.ts';
import type { Offer } from './offer.ts';
import type { ModelPrices } from './prices.ts';

/** Some rates depend on the time of day. */
const LISTING_LIFETIME_MS = 60_000;
const MAX_LISTINGS = 1000;
/** Rates that apply to every call of a model which has them, and that `applyPrices` does not know. */
const SPECIAL_RATES = ['requests_kcount', 'output_reasoning_mtok'];

let library: typeof import('./genai-prices.lazy.ts') | undefined;
const listings = new Map<string, GenaiPrices.ModelPrice | undefined>();
let listingsExpireAt = 0;

/** The library's own sum costs more than the rest of a call, so plain token counts use remembered rates. */
export function chargeByTable(offer: Offer, usage: Usage): Charge | undefined {
  const rates = ratesOf(offer);
  const prices = rates && pricesAt(rates, usage);
  if (!prices) return undefined;
  if (!usage.pricedUnits && !SPECIAL_RATES.some((rate) => rates[rate] !== undefined)) return applyPrices(prices, usage);
  try {
    return chargeByLibrary(offer, usage);
  } catch {
    // It throws on counts that contradict each other, or whose overlap is not known.
    return undefined;
  }
}

function chargeByLibrary(offer: Offer, usage: Usage): Charge {
  const price = calculate(offer, {
    input_tokens: usage.input,
    output_tokens: usage.output,
    cache_read_tokens: usage.cacheRead,
    cache_write_tokens: usage.cacheWrite,
    output_reasoning_tokens: usage.reasoning,
    ...usage.pricedUnits,
  })!;
  return { usd: price.total_price, inputUsd: price.total_price - price.output_price, outputUsd: price.output_price };
}

/** Absent if the table has no rate for a kind of search that was made. */
export function searchFeeByTable(offer: Offer, searches: Record<string, number>): number | undefined {
  const rates = ratesOf(offer);
  let usd = 0;
  for (const [unit, count] of Object.entries(searches)) {
    if (count > 0) usd += (count * (rateAt(rates?.[`${unit}_kcount`], 0) ?? NaN)) / 1000;
  }
  return Number.isNaN(usd) ? undefined : usd;
}

function ratesOf(offer: Offer): GenaiPrices.ModelPrice | undefined {
  if (Date.now() > listingsExpireAt || listings.size >= MAX_LISTINGS) {
    listings.clear();
    listingsExpireAt = Date.now() + LISTING_LIFETIME_MS;
  }
  const { key } = offer;
  if (!listings.has(key)) listings.set(key, lookUp(offer));
  return listings.get(key);
}

/** The library falls back on the standard rates, for terms that it does not know and for Bedrock's global profiles. */
function lookUp(offer: Offer): GenaiPrices.ModelPrice | undefined {
  const { provider, model, model_price: rates } = calculate(offer, {}) ?? {};
  // It takes names such as `openai-compatible` and `litellm` for OpenAI's own.
  if (provider?.id === 'openai' && !hasListPrice('openai', offer.model, offer.provider !== 'openai')) return undefined;
  if (!model || (offer.model.includes('global.') && model.id.startsWith('regional.'))) return undefined;
  const isListed = ([term, value]: [string, string]): boolean =>
    model.price_variants?.some(({ when }) => when[term] === value) === true;
  return Object.entries(offer.terms).every(isListed) ? rates : undefined;
}

export function loadPriceTable(): NonNullable<typeof library> {
  return (library ??= require('./genai-prices.lazy.ts') as typeof import('./genai-prices.lazy.ts'));
}

function calculate(offer: Offer, units: GenaiPrices.Usage): GenaiPrices.PriceCalculationResult {
  const options = { providerId: priceIdOf(offer.provider), priceContext: offer.terms };
  return loadPriceTable().calcPrice(units, offer.model, options);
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
