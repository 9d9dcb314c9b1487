// Merges an adapter's reported usage, model and cost into the call's.
import { costOf, type Cost } from '../pricing/cost.ts';
import type { ModelPrices } from '../pricing/prices.ts';
import type { Usage } from '../wire/usage.ts';
import type { Call } from './call.ts';

/** An adapter's own account of its work. */
export interface AdapterReport {
  readonly usage?: Usage;
  readonly cost?: Cost;
  readonly model?: string;
}

/** Fills in what the wire did not tell, and gives the call's cost. */
export function settleAccounts(call: Call, report: AdapterReport | undefined): Cost | undefined {
  const { reading } = call.response;
  const { attempt } = call;
  // If the body gave no usage, that of the headers counts, then the adapter's, then what the operation read.
  const isOnlyCall = attempt?.firstCall === call && attempt.lastCall === call;
  const usage =
    call.headers?.usage ?? report?.usage ?? (isOnlyCall ? attempt.operation.response.reading.usage : undefined);
  if (usage && !reading.usage) reading.setUsage(usage);
  reading.model ??= report?.model;
  reading.billing.usd ??= call.headers?.billedUsd;
  reading.billing.served('service_tier', call.headers?.serviceTier);
  reading.billing.served('speed', call.headers?.speed);
  return costOf(call.request, reading, { users: call.settings.prices, registry: registryPricing(call, report) });
}

/** A reported cost counts only if it is for the usage on the wire, and the prices only for the model that they are of. */
function registryPricing(call: Call, report: AdapterReport | undefined): Cost | ModelPrices | undefined {
  const { usage } = call.response.reading;
  const isForThisUsage = usage && report?.usage?.input === usage.input && report?.usage?.output === usage.output;
  if (report?.cost && isForThisUsage) return report.cost;
  return call.request.model === call.attempt?.firstCall.request.model ? call.attempt?.plan.prices : undefined;
}
