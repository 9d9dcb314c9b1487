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

/** Some servers leave reasoning out of their output count. Only the total tells. */
export function outputWithReasoning(usage: Usage, total: number | undefined): number | undefined {
  const { input = 0, output, reasoning } = usage;
  if (!reasoning) return output;
  const apart = total === undefined ? reasoning > (output ?? 0) : total >= input + (output ?? 0) + reasoning;
  return apart ? (output ?? 0) + reasoning : output;
}

/** The units that were used at all, or nothing. */
export function usedUnits(units: Record<string, number | undefined>): Usage['pricedUnits'] {
  let used: Record<string, number> | undefined;
  for (const unit in units) if (units[unit]) (used ??= {})[unit] = units[unit];
  return used;
}
