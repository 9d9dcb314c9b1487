import type { OperationName } from './wire.ts';

/** Token counts as reported. Input includes cached tokens, and output includes reasoning. */
export interface Usage {
  readonly input?: number;
  readonly output?: number;
  readonly cacheRead?: number;
  readonly cacheWrite?: number;
  readonly reasoning?: number;
  /** Counts that only pricing needs, under the unit names of `@pydantic/genai-prices`. */
  readonly pricedUnits?: Readonly<Record<string, number>>;
}

export function addKnown(a: number | undefined, b: number | undefined): number | undefined {
  return a === undefined ? b : a + (b ?? 0);
}

/** The whole input, for providers whose own count leaves out the cached tokens. */
export function inputWithCached(
  uncached: number | undefined,
  cacheRead: number = 0,
  cacheWrite: number = 0,
): number | undefined {
  return uncached === undefined ? undefined : uncached + cacheRead + cacheWrite;
}

export function addUsage(a: Usage | undefined, b: Usage | undefined): Usage | undefined {
  if (!a || !b) return a ?? b;
  return {
    input: addKnown(a.input, b.input),
    output: addKnown(a.output, b.output),
    cacheRead: addKnown(a.cacheRead, b.cacheRead),
    cacheWrite: addKnown(a.cacheWrite, b.cacheWrite),
    reasoning: addKnown(a.reasoning, b.reasoning),
  };
}

/** An embedding has no output tokens. For any other call, a missing count is unknown. */
export function outputTokensOf(usage: Usage | undefined, operationName: OperationName | undefined): number | undefined {
  return usage?.output ?? (operationName === 'embeddings' ? 0 : undefined);
}

/** The later of two running totals, unless it is missing or is a 0 that would wipe out a count. */
export function latestCount(later: number | undefined, earlier: number | undefined): number | undefined {
  return later || (earlier ?? later);
}

/** Some servers leave reasoning out of their output count, and some do not count it at all. Only the total tells. */
export function withReasoning(usage: Usage, total: number | undefined): Usage {
  const { input, output, reasoning } = usage;
  if (!reasoning) {
    const uncounted = input && output !== undefined && Number.isFinite(total) ? total! - input - output : 0;
    return uncounted > 0 ? { ...usage, output: output! + uncounted, reasoning: uncounted } : usage;
  }
  const withIt = (output ?? 0) + reasoning;
  const isApart = total === undefined ? reasoning > (output ?? 0) : total >= (input ?? 0) + withIt;
  return isApart ? { ...usage, output: withIt } : usage;
}

/** The known counts, or nothing if all are 0. A 0 tells how two other counts overlap, as for cached audio. */
export function usedUnits(units: Record<string, number | undefined>): Usage['pricedUnits'] {
  if (!Object.values(units).some(Boolean)) return undefined;
  const known: Record<string, number> = {};
  for (const unit in units) if (units[unit] !== undefined) known[unit] = units[unit];
  return known;
}
