import type { ModelPrices } from './prices.ts';
import { settings } from '../config/settings.ts';
import type { Reading } from '../wire/reading.ts';
import { applyPrices, type Charge } from './charge.ts';
import { chargeByTable } from './price-table.ts';

export type CostSource = 'provider' | 'user' | 'registry' | 'price_table';

export interface Cost extends Charge {
  readonly source: CostSource;
}

interface PricedRequest {
  readonly operationName: string;
  readonly provider: string;
  readonly model: string | undefined;
}

/** What the provider billed, else the user's prices, else the Registry's figure or prices, else the table. */
export function costOf(
  request: PricedRequest,
  reading: Reading,
  registry: Cost | ModelPrices | undefined,
): Cost | undefined {
  const listed = listedCost(request, reading, registry);
  const usd = reading.billedUsd;
  if (usd === undefined) return listed;
  // A bill is one figure. Lifecycle events need it in two parts, so it is split as the list prices split it.
  const inputUsd =
    usd === 0 ? 0 : listed?.usd && listed.inputUsd !== undefined ? (usd * listed.inputUsd) / listed.usd : undefined;
  return {
    usd,
    inputUsd,
    outputUsd: inputUsd === undefined ? undefined : Math.max(0, usd - inputUsd),
    source: 'provider',
  };
}

function listedCost(
  request: PricedRequest,
  reading: Reading,
  registry: Cost | ModelPrices | undefined,
): Cost | undefined {
  const { usage, serviceTier } = reading;
  // Half of a call's usage would give a cost that looks whole.
  if (usage?.input === undefined || (usage.output === undefined && request.operationName !== 'embeddings'))
    return undefined;

  const model = reading.model ?? request.model ?? '';
  const { prices } = settings();
  const usersPrices = prices.get(model) ?? prices.get(request.model ?? '');
  if (usersPrices) return labelled(applyPrices(usersPrices, usage), 'user');
  if (registry) return 'usd' in registry ? registry : labelled(applyPrices(registry, usage), 'registry');
  const charge = chargeByTable(request.provider, model, serviceTier, usage);
  return charge && labelled(charge, 'price_table');
}

function labelled({ usd, inputUsd, outputUsd }: Charge, source: CostSource): Cost {
  return { usd, inputUsd, outputUsd, source };
}
