import type { Attributes } from '@opentelemetry/api';
import { warnOnce } from '../support/log.ts';
import { ATTR } from './names.ts';

type LabelValue = string | number | boolean;

const MAX_VALUES_PER_LABEL = 100;
const MAX_LABEL_SETS = 5000;
const OTHER = '_OTHER';

const valuesSeen = new Map<string, Set<LabelValue>>();
let labelSetCount = 0;

/**
 * A set of metric labels, interned: the same labels added in the same order give the same object.
 * So a sample needs no attribute object and no hashing, and the number of series has a bound.
 */
export class Labels {
  static readonly NONE = new Labels({});
  private static readonly OVERFLOW = new Labels({ [ATTR.metricOverflow]: true });

  private readonly children = new Map<string, Map<LabelValue, Labels>>();

  private constructor(readonly attributes: Attributes) {}

  /** Adds a label whose values come from outside, and so are capped. */
  with(key: string, value: LabelValue | undefined): Labels {
    if (value === undefined || this === Labels.OVERFLOW) return this;
    return this.children.get(key)?.get(value) ?? this.admit(key, value);
  }

  /** Adds a label with a few values that are our own. */
  withFixed(key: string, value: LabelValue): Labels {
    return this.children.get(key)?.get(value) ?? this.addChild(key, value);
  }

  private admit(key: string, value: LabelValue): Labels {
    const seen = valuesSeen.get(key) ?? new Set();
    valuesSeen.set(key, seen);
    if (value !== OTHER && !seen.has(value) && seen.size >= MAX_VALUES_PER_LABEL) {
      warnOnce(`metrics have seen ${MAX_VALUES_PER_LABEL} values of ${key}; further ones are labelled ${OTHER}.`);
      return this.with(key, OTHER);
    }
    if (labelSetCount >= MAX_LABEL_SETS) {
      warnOnce(`metrics have reached their limit of series; further ones are merged under ${ATTR.metricOverflow}.`);
      return Labels.OVERFLOW;
    }
    seen.add(value);
    return this.addChild(key, value);
  }

  private addChild(key: string, value: LabelValue): Labels {
    const child = new Labels({ ...this.attributes, [key]: value });
    labelSetCount++;
    this.children.set(key, (this.children.get(key) ?? new Map()).set(value, child));
    return child;
  }
}
