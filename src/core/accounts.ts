// Squares what an adapter reports with what the wire showed.
import type { ModelPrices } from '../pricing/prices.ts';
import { costOf, type Cost } from '../pricing/cost.ts';
import { guarded } from '../support/log.ts';
import type { Usage } from '../wire/usage.ts';
import type { Call } from './call.ts';

/** An adapter's own account of its work. */
export interface AdapterReport {
  readonly usage?: Usage | undefined;
  readonly cost?: Cost | undefined;
  readonly model?: string | undefined;
}

/** Fills in what the wire did not tell, and prices the call. */
export function settleAccounts(call: Call, report: AdapterReport | undefined): void {
  const { reading } = call;
  if (report?.usage && !reading.usage) reading.setUsage(report.usage);
  reading.identify(undefined, report?.model);
  call.cost = guarded('pricing a call', () => costOf(call.request, reading, registryPricing(call, report)));
}

/** A reported cost counts only if it is for the usage on the wire, and the prices only for the model that they are of. */
function registryPricing(
  { reading: { usage }, request, attempt }: Call,
  report: AdapterReport | undefined,
): Cost | ModelPrices | undefined {
  const isForThisUsage = usage && report?.usage?.input === usage.input && report?.usage?.output === usage.output;
  if (report?.cost && isForThisUsage) return report.cost;
  return request.model === attempt.firstCall.request.model ? attempt.plan.prices : undefined;
}
