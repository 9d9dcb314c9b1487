// What decides a call's bill, apart from its model and its token counts.
import { shortText } from './json.ts';
import type { Usage } from './usage.ts';

/** One of several runs of a model within one call. */
export interface Leg {
  /** Absent for the model that served the call. */
  readonly model: string | undefined;
  readonly usage: Usage;
  readonly isFree: boolean;
}

type Term = 'service_tier' | 'speed' | 'region';

const STANDARD = /^(default|standard|auto|on_demand|global|not_available|\w*unspecified)$/;

export class Billing {
  /** What the provider says that it charged. */
  usd?: number;
  /** How the call was served, where that was not in the standard way. */
  readonly terms: Partial<Record<Term, string>> = {};
  /** Searches that the provider ran itself. */
  webSearches = 0;
  fileSearches = 0;
  /** True after hosted work that is billed by something which the response does not count. */
  hasUncountedWork = false;
  legs?: readonly Leg[];
  /** True if another model answered in place of the one that was asked for. */
  hasFallenBack = false;
  /** For each model that declined and handed over, whether that is billed if it gave no output. */
  readonly billedRefusals: boolean[] = [];

  /** True if token counts and the model's standard rates are all that it takes. */
  get isPlain(): boolean {
    const hasExtras = this.webSearches > 0 || this.fileSearches > 0 || this.hasUncountedWork;
    return !hasExtras && !this.legs && !this.hasFallenBack && Object.keys(this.terms).length === 0;
  }

  /** The latest value stands: a response opens with what was asked for, and closes with what was given. */
  served(term: Term, value: unknown): void {
    const given = shortText(value)?.toLowerCase();
    if (given === undefined) return;
    if (STANDARD.test(given)) delete this.terms[term];
    else this.terms[term] = given.replace(/^on_demand_/, '');
  }
}
