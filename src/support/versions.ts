import { compare, validate } from 'compare-versions';

/** A version that cannot be read, such as that of a package without one, is older than any. */
export function isOlder(version: string, than: string): boolean {
  return !validate(version) || (validate(than) && compare(version, than, '<'));
}
