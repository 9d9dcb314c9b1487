// What decides a call's bill, apart from its model and its token counts.
import { amount, count, fields, shortText, type Fields } from './json.ts';
import type { Usage } from './usage.ts';

/** One of several runs of a model within one call. */
export interface Leg {
  /** Absent for the model that served the call. */
  readonly model: string | undefined;
  readonly usage: Usage;
  readonly isFree: boolean;
}

type Term = 'service_tier' | 'speed' | 'region' | 'cache_ttl';

const XAI_TICKS_PER_USD = 1e10;
const STANDARD = /^(default|standard|auto|on_demand|global|not_available|\w*unspecified)$/;

export const STANDARD_TERMS: Readonly<Partial<Record<Term, string>>> = Object.freeze({});

export class Billing {
  /** What the provider says that it charged. */
  usd?: number;
  /** How the call was served, where that was not in the standard way. */
  terms = STANDARD_TERMS;
  /** Searches that the provider ran itself. */
  webSearches = 0;
  fileSearches = 0;
  /** True after hosted work that is billed by something which the response does not count. */
  hasUncountedWork = false;
  legs?: readonly Leg[];
  /** True if another model answered in place of the one that was asked for. */
  hasFallenBack = false;
  /** For each model that declined and handed over, whether that is billed if it gave no output. */
  billedRefusals?: boolean[];

  /** True if token counts and the model's standard rates are all that it takes. */
  get isPlain(): boolean {
    const hasExtras = this.webSearches > 0 || this.fileSearches > 0 || this.hasUncountedWork;
    return !hasExtras && !this.legs && !this.hasFallenBack && this.terms === STANDARD_TERMS;
  }

  /** Routers put these in the usage of OpenAI's formats and of Anthropic's alike. */
  readCharges(usage: Fields): void {
    this.webSearches = count(fields(usage.server_tool_use).web_search_requests) || this.webSearches;
    this.usd = billIn(usage) ?? this.usd;
  }

  /** The latest value stands: a response opens with what was asked for, and closes with what was given. */
  served(term: Term, value: unknown): void {
    const given = shortText(value)?.toLowerCase();
    if (given === undefined) return;
    const isStandard = STANDARD.test(given);
    if (isStandard && this.terms[term] === undefined) return;
    const terms = { ...this.terms, [term]: given.replace(/^on_demand_/, '') };
    if (isStandard) delete terms[term];
    this.terms = Object.keys(terms).length > 0 ? terms : STANDARD_TERMS;
  }
}

function billIn(usage: Fields): number | undefined {
  const ticks = amount(usage.cost_in_usd_ticks);
  const stated = fields(usage.cost).total_cost ?? usage.cost ?? usage.cost_usd_total ?? usage.estimated_cost;
  const billed = ticks === undefined ? amount(stated) : ticks / XAI_TICKS_PER_USD;
  if (billed === undefined || billed < 0) return undefined;
  // A 0 is free at OpenRouter, which says whose key it used. LiteLLM gives 0 for a model that it has no price for.
  if (usage.is_byok !== true) return billed > 0 || usage.is_byok === false ? billed : undefined;
  // With the user's own key, OpenRouter's `cost` is only its fee, and the provider bills the rest.
  const upstream = amount(fields(usage.cost_details).upstream_inference_cost);
  return upstream ? billed + upstream : undefined;
}
