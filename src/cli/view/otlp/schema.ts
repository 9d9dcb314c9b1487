// What a trace export must look like, in either encoding.
import * as v from 'valibot';
import type { Attributes, Scalar, Value } from '../span.ts';

const hex = v.union([
  v.pipe(v.string(), v.toLowerCase()),
  v.pipe(
    v.instance(Uint8Array),
    v.transform((bytes) => Buffer.from(bytes).toString('hex')),
  ),
]);
const numeric = v.pipe(v.union([v.number(), v.nan(), v.string()]), v.transform(Number));
const epochMs = v.pipe(
  numeric,
  v.check((nanos) => nanos >= 0 && nanos <= 2 ** 64, 'expected a time in nanoseconds'),
  v.transform((nanos) => nanos / 1e6),
);

function id(digits: number): v.GenericSchema<unknown, string> {
  return v.pipe(hex, v.regex(new RegExp(`^[\\da-f]{${digits}}$`), `expected ${digits} hexadecimal digits`));
}

function list<Item>(item: v.GenericSchema<unknown, Item>): v.GenericSchema<unknown, Item[]> {
  return v.nullish(v.array(item), () => []);
}

/** OTLP/JSON wants an enum's number, but protobuf's own JSON printers write its name. */
function enumeration(prefix: string, names: readonly string[]): v.GenericSchema<unknown, string | undefined> {
  return v.pipe(
    v.nullish(v.union([v.number(), v.string()]), 0),
    v.transform((value) => names.find((name, index) => value === index || value === prefix + name)),
  );
}

const scalars = {
  stringValue: v.nullish(v.string()),
  boolValue: v.nullish(v.boolean()),
  intValue: v.nullish(numeric),
  doubleValue: v.nullish(numeric),
  bytesValue: v.nullish(hex),
  kvlistValue: v.nullish(v.unknown()),
};
const listItem = v.object({ ...scalars, arrayValue: v.nullish(v.unknown()) });

/** A map, or a list in a list, becomes JSON text. */
function scalarOf(value: v.InferOutput<typeof listItem>): Scalar {
  const number = value.intValue ?? value.doubleValue ?? undefined;
  if (number !== undefined) return Number.isFinite(number) ? number : String(number);
  const nested = value.kvlistValue ?? value.arrayValue;
  return value.stringValue ?? value.boolValue ?? value.bytesValue ?? (nested ? JSON.stringify(nested) : '');
}

const anyValue = v.pipe(
  v.object({ ...scalars, arrayValue: v.nullish(v.object({ values: list(listItem) })) }),
  v.transform((value): Value => value.arrayValue?.values.map(scalarOf) ?? scalarOf(value)),
);

const attributes = v.pipe(
  list(v.object({ key: v.string(), value: v.nullish(anyValue) })),
  v.transform((pairs): Attributes => Object.fromEntries(pairs.map(({ key, value }) => [key, value ?? undefined]))),
);

const span = v.object({
  traceId: id(32),
  spanId: id(16),
  parentSpanId: v.nullish(hex, ''),
  name: v.nullish(v.string(), ''),
  kind: enumeration('SPAN_KIND_', ['UNSPECIFIED', 'INTERNAL', 'SERVER', 'CLIENT', 'PRODUCER', 'CONSUMER']),
  startTimeUnixNano: epochMs,
  endTimeUnixNano: epochMs,
  attributes: v.nullish(attributes, []),
  events: v.nullish(
    list(v.object({ timeUnixNano: epochMs, name: v.nullish(v.string(), ''), attributes: v.nullish(attributes, []) })),
    [],
  ),
  status: v.nullish(v.object({ code: v.nullish(enumeration('STATUS_CODE_', ['UNSET', 'OK', 'ERROR'])) })),
});

export type OtlpSpan = v.InferOutput<typeof span>;

export const TRACE_EXPORT = v.object({
  resourceSpans: list(
    v.object({
      resource: v.nullish(v.object({ attributes })),
      scopeSpans: list(v.object({ spans: list(span) })),
    }),
  ),
});
