import type { Usage } from '../wire/usage.ts';
import type { ModelPrices } from './prices.ts';

export interface Charge {
  readonly usd: number;
  readonly inputUsd: number | undefined;
  readonly outputUsd: number | undefined;
}

/** Prices each token once: cache reads and writes at their own rates, and the rest of the input at the input rate. */
export function applyPrices(prices: ModelPrices, usage: Usage): Charge {
  const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0 } = usage;
  const { inputPer1M, outputPer1M, cacheReadPer1M = inputPer1M, cacheWritePer1M = inputPer1M } = prices;
  const uncached = Math.max(0, input - cacheRead - cacheWrite);
  const inputUsd = (uncached * inputPer1M + cacheRead * cacheReadPer1M + cacheWrite * cacheWritePer1M) / 1e6;
  const outputUsd = (output * outputPer1M) / 1e6;
  return { usd: inputUsd + outputUsd, inputUsd, outputUsd };
}

export function addCharges(a: Charge, b: Charge): Charge {
  const add = (x?: number, y?: number): number | undefined => (x === undefined || y === undefined ? undefined : x + y);
  return { usd: a.usd + b.usd, inputUsd: add(a.inputUsd, b.inputUsd), outputUsd: add(a.outputUsd, b.outputUsd) };
}
