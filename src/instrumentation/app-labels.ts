// The labels that an app puts on its calls' metrics. Their values are bounded with all others.
import type { Invocation } from '../core/scope.ts';
import { warnOnce } from '../support/log.ts';
import { fields, shortText } from '../wire/json.ts';

export type AppLabels = Readonly<Record<string, string | number | boolean | null | undefined>>;

const MAX_NAMES = 16;
const NAME = /^[a-z][\w.]{0,63}$/i;
/** Ours, and those that Prometheus sets itself. It writes a dot as an underscore. */
const RESERVED = /^((gen.ai|otel|service|http)[._]|(server.(address|port)|error.type|le|job|instance)$)/i;
const names = new Set<string>();

/** In the order of their names, since the same labels in another order would be another series. */
export function mergeLabels(outer: Invocation['labels'] = [], given: AppLabels | undefined): Invocation['labels'] {
  if (!given) return outer;
  const merged = new Map(outer);
  for (const [name, value] of Object.entries(fields(given))) {
    const text = ['string', 'number', 'boolean'].includes(typeof value) ? shortText(String(value)) : undefined;
    if (text !== undefined && admit(name)) merged.set(name, text);
  }
  return [...merged].toSorted(([a], [b]) => (a < b ? -1 : 1));
}

function admit(name: string): boolean {
  if (names.has(name)) return true;
  const isValid = NAME.test(name) && !RESERVED.test(name);
  if (isValid && names.size < MAX_NAMES) return Boolean(names.add(name));
  const cause = isValid
    ? `a process has at most ${MAX_NAMES} label names`
    : 'a name has letters, digits, dots and underscores, and is not one that streamscope or Prometheus uses';
  warnOnce(`the label "${shortText(name)}" is ignored: ${cause}.`, cause);
  return false;
}
