// Our stand-ins for a Set, an array and OTel's context, against the real ones.
import { ROOT_CONTEXT } from '@opentelemetry/api';
import { array, assert, nat, option, property, tuple } from 'fast-check';
import { expect, test } from 'vitest';
import { Gaps } from '../../src/meter/gaps.ts';
import { withValue } from '../../src/support/light-context.ts';
import { Roster } from '../../src/support/roster.ts';

test('a roster holds what a Set would, and a seat can be given up twice', () => {
  assert(
    property(array(option(nat())), (steps) => {
      const [roster, set, seats] = [new Roster(), new Set(), []];
      for (const step of steps) {
        if (step === null || step % 2) set.add(seats.push(roster.add(seats.length)) - 1);
        else void (roster.remove(seats[step % seats.length]), set.delete(step % seats.length));
      }
      expect([roster.newestFirst(), roster.isEmpty]).toEqual([[...set].toReversed(), set.size === 0]);
    }),
  );
});

test("a light context gives what OTel's would, however many values are set, and none changes an earlier one", () => {
  const keys = Array.from({ length: 5 }, () => Symbol());
  assert(
    property(array(tuple(nat(4), option(nat())), { maxLength: 60, size: 'max' }), (steps) => {
      const pairs = [[withValue(ROOT_CONTEXT, keys[0], 'first'), ROOT_CONTEXT.setValue(keys[0], 'first')]];
      for (const [key, value] of steps)
        pairs.push(
          pairs.at(-1).map((each) => (value === null ? each.deleteValue(keys[key]) : each.setValue(keys[key], value))),
        );
      const valuesOf = (side) => pairs.map((pair) => keys.map((key) => pair[side].getValue(key)));
      expect(valuesOf(0)).toEqual(valuesOf(1));
    }),
  );
});

test('gaps come back to the microsecond, from none to days', () => {
  assert(
    property(array(tuple(nat(2000), nat(27)).map(([digits, shift]) => (digits * 2 ** shift) / 1000)), (list) => {
      const gaps = new Gaps();
      for (const ms of [...list, 32.767, 32.768]) gaps.add(ms);
      expect([...gaps.inOrder()]).toEqual([...list, 32.767, 32.768]);
    }),
  );
});

test('a time too large to hold, as a malformed span can give the viewer, is cut', () => {
  const gaps = new Gaps();
  for (const ms of [1e308, Infinity, 1]) gaps.add(ms);
  expect([...gaps.inOrder()]).toEqual([Number.MAX_SAFE_INTEGER / 1000, Number.MAX_SAFE_INTEGER / 1000, 1]);
});
