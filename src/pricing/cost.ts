import { STANDARD_TERMS } from '../wire/billing.ts';
import type { Reading } from '../wire/reading.ts';
import { outputTokensOf } from '../wire/usage.ts';
import { addCharges, applyPrices, type Charge } from './charge.ts';
import { offerFor, type PricedRequest } from './offer.ts';
import { chargeByTable, searchFeeByTable } from './price-table.ts';
import type { ModelPrices } from './prices.ts';

export type CostSource = 'provider' | 'user' | 'registry' | 'price_table';

export interface Cost extends Charge {
  readonly source: CostSource;
}

/** The prices that are not the table's: the user's by model, and a Registry's figure or prices for this call. */
interface OwnPrices {
  readonly users?: ReadonlyMap<string, ModelPrices>;
  readonly registry?: Cost | ModelPrices;
}

type Priced = Pick<Reading, 'usage' | 'model' | 'billing'>;

const FREE: Charge = { usd: 0, inputUsd: 0, outputUsd: 0 };
/** These search for every answer, and their usage does not say so. */
const ALWAYS_SEARCHES = /^gpt-.*-search-(preview|api)/;
/** These are billed once for a prompt, however many queries it took. */
const SEARCH_BILLED_ONCE = /^gemini-[12]\./;

/** What the provider billed, else the user's prices, else the Registry's figure or prices, else the table. */
export function costOf(request: PricedRequest, reading: Priced, own: OwnPrices = {}): Cost | undefined {
  const listed = listedCost(request, reading, own);
  const { usd } = reading.billing;
  if (usd === undefined) return listed;
  // A bill is one figure. Lifecycle events need it in two parts, so it is split as the list prices split it.
  const inputUsd =
    usd === 0 ? 0 : listed?.usd && listed.inputUsd !== undefined ? (usd * listed.inputUsd) / listed.usd : undefined;
  const outputUsd = inputUsd === undefined ? undefined : Math.max(0, usd - inputUsd);
  return { usd, inputUsd, outputUsd, source: 'provider' };
}

/** The library's first look-up parses the provider's models and compiles its matching, which takes some milliseconds. */
export function lookUpAhead(request: PricedRequest): void {
  const offer = offerFor(request, undefined, STANDARD_TERMS);
  if (offer) chargeByTable(offer, { input: 1, output: 1 });
}

function listedCost(asked: PricedRequest, reading: Priced, { users, registry }: OwnPrices): Cost | undefined {
  const { usage, billing, model: served } = reading;
  const request = billing.hasFallenBack ? { ...asked, model: served } : asked;
  // A part of a call's work would give a cost that looks whole.
  const isCounted = usage?.input !== undefined && outputTokensOf(usage, request.operationName) !== undefined;
  if (!isCounted || billing.hasUncountedWork) return undefined;
  const usersPrices = users?.get(served ?? '') ?? users?.get(request.model ?? '');
  // A Registry knows of nothing but one model's standard rates.
  if (!usersPrices && registry && billing.isPlain)
    return 'usd' in registry ? registry : labelled(applyPrices(registry, usage), 'registry');

  let total = searchFee(request, reading);
  for (const { model = served, usage: used, isFree } of billing.legs ?? [{ model: served, usage, isFree: false }]) {
    const prices = model === served ? usersPrices : users?.get(model!);
    const offer = prices
      ? undefined
      : offerFor(model === served ? request : { ...request, model }, model, billing.terms);
    const charge = isFree ? FREE : prices ? applyPrices(prices, used) : offer && chargeByTable(offer, used);
    total = total && charge && addCharges(total, charge);
  }
  return total && labelled(total, usersPrices ? 'user' : 'price_table');
}

function searchFee(request: PricedRequest, { model: served, billing }: Priced): Charge | undefined {
  const model = served ?? request.model ?? '';
  const asked = billing.webSearches || Number(ALWAYS_SEARCHES.test(model));
  if (asked === 0 && billing.fileSearches === 0) return FREE;
  const offer = offerFor(request, served, {});
  const web = SEARCH_BILLED_ONCE.test(model) ? Math.min(asked, 1) : asked;
  const usd = offer && searchFeeByTable(offer, { web_searches: web, storage_searches: billing.fileSearches });
  return usd === undefined ? undefined : { usd, inputUsd: usd, outputUsd: 0 };
}

function labelled({ usd, inputUsd, outputUsd }: Charge, source: CostSource): Cost {
  return { usd, inputUsd, outputUsd, source };
}
