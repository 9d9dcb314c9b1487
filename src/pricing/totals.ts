import { addUsage, type Usage } from '../wire/usage.ts';
import { addCharges, type Charge } from './charge.ts';
import type { Cost } from './cost.ts';

/** Usage and cost summed over provider calls. */
export class Totals {
  usage?: Usage;
  /** Of the calls that have a cost. */
  known?: Charge;
  private hasUnpriced = false;

  /** Absent if any call that was served has no cost, since a part of the cost would pass for the whole. */
  get cost(): Charge | undefined {
    return this.hasUnpriced ? undefined : this.known;
  }

  add(usage: Usage | undefined, cost: Cost | undefined, wasServed: boolean): void {
    this.usage = addUsage(this.usage, usage);
    if (!cost) this.hasUnpriced ||= wasServed || usage !== undefined;
    else this.known = this.known ? addCharges(this.known, cost) : cost;
  }
}
