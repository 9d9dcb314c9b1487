import type { Reading } from '../wire/reading.ts';
import { outputTokensOf } from '../wire/usage.ts';
import type { OperationName } from '../wire/wire.ts';
import { applyPrices, type Charge } from './charge.ts';
import { chargeByTable } from './price-table.ts';
import type { ModelPrices } from './prices.ts';

export type CostSource = 'provider' | 'user' | 'registry' | 'price_table';

export interface Cost extends Charge {
  readonly source: CostSource;
}

interface PricedRequest {
  readonly operationName: OperationName;
  readonly provider: string;
  readonly model: string | undefined;
}

/** The prices that are not the table's: the user's by model, and a Registry's figure or prices for this call. */
interface OwnPrices {
  readonly users?: ReadonlyMap<string, ModelPrices>;
  readonly registry?: Cost | ModelPrices;
}

/** What the provider billed, else the user's prices, else the Registry's figure or prices, else the table. */
export function costOf(request: PricedRequest, reading: Reading, own: OwnPrices = {}): Cost | undefined {
  const listed = listedCost(request, reading, own);
  const usd = reading.billedUsd;
  if (usd === undefined) return listed;
  // A bill is one figure. Lifecycle events need it in two parts, so it is split as the list prices split it.
  const inputUsd =
    usd === 0 ? 0 : listed?.usd && listed.inputUsd !== undefined ? (usd * listed.inputUsd) / listed.usd : undefined;
  const outputUsd = inputUsd === undefined ? undefined : Math.max(0, usd - inputUsd);
  return { usd, inputUsd, outputUsd, source: 'provider' };
}

function listedCost(request: PricedRequest, reading: Reading, { users, registry }: OwnPrices): Cost | undefined {
  const { usage, serviceTier } = reading;
  // Half of a call's usage would give a cost that looks whole.
  if (usage?.input === undefined || outputTokensOf(usage, request.operationName) === undefined) return undefined;
  const model = reading.model ?? request.model ?? '';
  const usersPrices = users?.get(model) ?? users?.get(request.model ?? '');
  if (usersPrices) return labelled(applyPrices(usersPrices, usage), 'user');
  if (registry) return 'usd' in registry ? registry : labelled(applyPrices(registry, usage), 'registry');
  const charge = chargeByTable({ provider: request.provider, model, serviceTier }, usage);
  return charge && labelled(charge, 'price_table');
}

function labelled({ usd, inputUsd, outputUsd }: Charge, source: CostSource): Cost {
  return { usd, inputUsd, outputUsd, source };
}
