// Readers get whatever a server sent. These narrow it without throwing, so a malformed field loses only itself.
import { firstChars } from '../support/text.ts';

export type Fields = Readonly<Record<string, unknown>>;

const NO_FIELDS: Fields = Object.freeze({});
const NO_ITEMS: readonly unknown[] = [];
const MAX_NAME_CHARS = 256;

export function fields(value: unknown): Fields {
  return typeof value === 'object' && value !== null ? (value as Fields) : NO_FIELDS;
}

export function items(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : NO_ITEMS;
}

/** A short identifier, such as a model, an id or a reason. */
export function shortText(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? firstChars(value, MAX_NAME_CHARS) : undefined;
}

export function count(value: unknown): number | undefined {
  return Number.isSafeInteger(value) && (value as number) >= 0 ? (value as number) : undefined;
}

export function amount(value: unknown): number | undefined {
  return Number.isFinite(value) ? (value as number) : undefined;
}
