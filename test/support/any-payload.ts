import * as fc from 'fast-check';
import { Reading } from '../../src/wire/reading.ts';
import { Transcript } from '../../src/wire/transcript.ts';

/** JSON that is built from a format's own words often enough to reach every branch of its reader. */
export function payloadsOf(keys, values) {
  return fc.letrec((tie) => ({
    any: fc.oneof(
      { maxDepth: 6 },
      fc.jsonValue({ maxDepth: 1 }),
      fc.constantFrom(...values),
      tie('object'),
      tie('list'),
    ),
    list: fc.array(tie('any'), { maxLength: 3 }),
    object: fc.dictionary(fc.constantFrom(...keys), tie('any'), { maxKeys: 10 }),
  })).any;
}

/** Gives each payload to everything in `wire`, and returns the token counts that it made of them. */
export function countsReadFrom(wire, payloads) {
  const reading = new Reading();
  reading.transcript = new Transcript(100);
  for (const payload of payloads) {
    wire.read(payload, reading);
    wire.parameters?.(payload);
    wire.prompt?.(payload);
  }
  const { pricedUnits, ...counts } = reading.usage ?? {};
  return Object.values({ ...counts, ...pricedUnits }).filter((count) => count !== undefined);
}

/** Reads frames as a stream's chunks. `outputs` says which of them were output. */
export function readAll(wire, frames, reading = new Reading()) {
  const outputs = frames.map((frame) => {
    reading.beginChunk();
    wire.read(frame, reading);
    return reading.isOutput;
  });
  return Object.assign(reading, { outputs });
}
