import { readFileSync } from 'node:fs';

/** USD per million tokens. Cached tokens cost the input rate unless they have their own. */
export interface ModelPrices {
  readonly inputPer1M: number;
  readonly outputPer1M: number;
  readonly cacheReadPer1M?: number | undefined;
  readonly cacheWritePer1M?: number | undefined;
}

export type PriceList = Readonly<Record<string, ModelPrices>>;

const REQUIRED_RATES = ['inputPer1M', 'outputPer1M'];
const RATES = [...REQUIRED_RATES, 'cacheReadPer1M', 'cacheWritePer1M'];

/** Takes a price list, its JSON text, or the path of a JSON file. Throws an error that names the cause. */
export function parsePriceList(value: unknown): ReadonlyMap<string, ModelPrices> {
  const list = typeof value === 'string' ? loadJson(value.trim()) : value;
  if (!isRecord(list)) throw new Error('expected an object that maps model names to prices');
  return new Map(Object.entries(list).map(([model, prices]) => [model.trim(), parseModelPrices(model, prices)]));
}

function loadJson(source: string): unknown {
  // TextDecoder drops the byte order mark that Windows editors write.
  const text = source.startsWith('{') ? source : new TextDecoder().decode(readFileSync(source));
  try {
    return (require('./json5.lazy.ts') as typeof import('./json5.lazy.ts')).parse(text);
  } catch (error) {
    throw new Error(`expected JSON in UTF-8 (${(error as Error).message})`, { cause: error });
  }
}

function parseModelPrices(model: string, prices: unknown): ModelPrices {
  if (!isRecord(prices)) throw new Error(`"${model}" needs an object with ${REQUIRED_RATES.join(' and ')}`);
  const rates: Record<string, number> = {};
  for (const [name, given] of Object.entries(prices)) {
    if (!RATES.includes(name)) throw new Error(`"${model}" has the unknown rate "${name}"; use ${RATES.join(', ')}`);
    if (given === null || given === undefined) continue;
    const rate = typeof given === 'string' && given.trim() !== '' ? Number(given) : given;
    if (typeof rate !== 'number' || !Number.isFinite(rate) || rate < 0) {
      const shown = typeof given === 'number' ? given : JSON.stringify(given);
      throw new Error(`${name} of "${model}" is ${shown}; write a number such as 2.5`);
    }
    rates[name] = rate;
  }
  const missing = REQUIRED_RATES.find((name) => !(name in rates));
  if (missing) throw new Error(`"${model}" has no ${missing}`);
  return rates as unknown as ModelPrices;
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
