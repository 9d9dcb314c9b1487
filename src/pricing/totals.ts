import type { Cost } from './cost.ts';
import { addUsage, type Usage } from '../wire/usage.ts';

/** Usage and cost summed over provider calls. */
export class Totals {
  usage: Usage | undefined = undefined;
  private known: Omit<Cost, 'source'> | undefined = undefined;
  private hasUnpriced = false;

  /** Absent if any usage had no price, since a part of the cost would pass for the whole. */
  get cost(): Omit<Cost, 'source'> | undefined {
    return this.hasUnpriced ? undefined : this.known;
  }

  add(usage: Usage | undefined, cost: Cost | undefined): void {
    this.usage = addUsage(this.usage, usage);
    if (!cost) this.hasUnpriced ||= usage !== undefined;
    else if (!this.known) this.known = cost;
    else {
      const { usd, inputUsd, outputUsd } = this.known;
      this.known = {
        usd: usd + cost.usd,
        inputUsd: addIfBothKnown(inputUsd, cost.inputUsd),
        outputUsd: addIfBothKnown(outputUsd, cost.outputUsd),
      };
    }
  }
}

function addIfBothKnown(a: number | undefined, b: number | undefined): number | undefined {
  return a === undefined || b === undefined ? undefined : a + b;
}
