import type { Attributes } from '@opentelemetry/api';
import { warnOnce } from '../support/log.ts';
import { ATTR } from './names.ts';

type LabelValue = string | number | boolean;

const MAX_VALUES_PER_LABEL = 1000;
const OTHER = '_OTHER';
/** Labels with a few fixed values that we choose. They cannot grow, so they count against no budget. */
const OWN_KEYS: ReadonlySet<string> = new Set([
  ATTR.operationName,
  ATTR.termination,
  ATTR.endReason,
  ATTR.consumerBound,
  ATTR.bottleneck,
  ATTR.deliveryOutcome,
  ATTR.tokenType,
  ATTR.costSource,
  ATTR.rateLimitType,
]);

const FAILURE_KEYS: ReadonlySet<string> = new Set([ATTR.errorType, ATTR.httpStatus]);

/** Counts the values of each label, and the sets of labels, against their limits. */
class LabelBudget {
  sets = 0;
  private readonly values = new Map<string, Set<LabelValue>>();

  constructor(readonly maxSets: number) {}

  valuesOf(key: string): Set<LabelValue> {
    if (!this.values.has(key)) this.values.set(key, new Set());
    return this.values.get(key)!;
  }

  /** Whether the value is in, now or from before. */
  admit(key: string, value: LabelValue): boolean {
    const values = this.valuesOf(key);
    if (values.size < MAX_VALUES_PER_LABEL) values.add(value);
    return values.has(value);
  }
}

// Two budgets, so that mistyped model names, whose calls only ever fail, cannot use up that of the names that work.
const working = new LabelBudget(10_000);
const unproven = new LabelBudget(5000);

/**
 * A set of metric labels, interned: the same labels added in the same order give the same object.
 * So a sample needs no attribute object and no hashing, and the number of series has a bound.
 */
export class Labels {
  static readonly NONE = new Labels({}, false);
  private static readonly OVERFLOW = new Labels({ [ATTR.metricOverflow]: true }, true);

  /** Whether a call with these labels has had an answer. */
  hasWorked = false;
  /** Most calls have the labels of the one before. */
  private lastChild?: Labels;
  private children?: Map<string, Map<LabelValue, Labels>>;

  private constructor(
    readonly attributes: Attributes,
    private readonly isOverflow: boolean,
    readonly key?: string,
    readonly value?: LabelValue,
  ) {}

  static of(attributes: Attributes, hasWorked: boolean): Labels {
    const { [ATTR.metricOverflow]: isOverflow, ...rest } = attributes;
    const add = (labels: Labels, [key, value]: [string, unknown]): Labels =>
      labels.with(key, value as LabelValue, hasWorked);
    return Object.entries(rest).reduce(add, isOverflow ? Labels.OVERFLOW : Labels.NONE);
  }

  with(key: string, value: LabelValue | undefined, hasWorked = false): Labels {
    if (value === undefined) return this;
    const last = this.lastChild;
    const isLast = last !== undefined && last.key === key && last.value === value;
    const child = isLast ? last : (this.lastChild = this.children?.get(key)?.get(value));
    if (!child) return this.admit(key, value, hasWorked);
    if (hasWorked && !child.hasWorked) promote(child, key, value);
    return child;
  }

  private admit(key: string, value: LabelValue, hasWorked: boolean): Labels {
    const isOwn = OWN_KEYS.has(key);
    // An overflowed series keeps our own labels and the error type, since alerts count failures by them.
    if (this.isOverflow && !isOwn && key !== ATTR.errorType) return this;
    const budget = hasWorked || (this.hasWorked && FAILURE_KEYS.has(key)) ? working : unproven;
    if (!isOwn && !this.isOverflow && budget.sets >= budget.maxSets) {
      warnOnce(`metrics have reached their limit of series; further ones are merged under ${ATTR.metricOverflow}.`);
      return Labels.of({ [ATTR.metricOverflow]: true, ...this.attributes, [key]: value }, false);
    }
    if (!isOwn && value !== OTHER && !working.valuesOf(key).has(value) && !budget.admit(key, value)) {
      warnOnce(`metrics have seen ${MAX_VALUES_PER_LABEL} values of ${key}; further ones are labelled ${OTHER}.`);
      return this.with(key, OTHER, hasWorked);
    }
    const child = new Labels({ ...this.attributes, [key]: value }, this.isOverflow, key, value);
    child.hasWorked = hasWorked;
    if (!isOwn) budget.sets++;
    this.children ??= new Map();
    this.children.set(key, (this.children.get(key) ?? new Map()).set(value, child));
    return child;
  }
}

/** Moves labels to the `working` budget. They are made as a call starts, before it is known to work. */
function promote(labels: Labels, key: string, value: LabelValue): void {
  labels.hasWorked = true;
  if (OWN_KEYS.has(key) || working.sets >= working.maxSets) return;
  working.sets++;
  unproven.sets--;
  if (working.admit(key, value)) unproven.valuesOf(key).delete(value);
}
