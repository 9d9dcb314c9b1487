// What became of a request's text, on a fake clock.
import { array, assert, integer, property } from 'fast-check';
import { expect, test, vi } from 'vitest';
import { deliveryFigures, TextAccount, TextLedger } from '../../src/meter/delivery-meter.ts';

/** Each event is `[time, chars]` of text, or `[time, -bytes]` of a write. */
function accountOf(events, { blockedFrom = Infinity, blockedMs = 0, isCongested = false } = {}) {
  const account = new TextAccount();
  for (const [at, size] of events.toSorted(([a], [b]) => a - b)) {
    const freeAt = at - Math.max(0, Math.min(blockedMs, at - blockedFrom));
    if (size < 0) account.wrote(-size, at, freeAt);
    else void (account.settle(false), account.textCame(size, at, freeAt, isCongested));
  }
  account.settle(false);
  return account;
}

const figuresOf = (...accounts) => deliveryFigures(accounts, 0);
const texts = (from, count, gapMs) => Array.from({ length: count }, (_, n) => [from + n * gapMs, 10]);
const relayed = (list, delayMs = 1) =>
  list.flatMap(([at, chars]) => [
    [at, chars],
    [at + delayMs, -chars],
  ]);

test('text that leaves in one lump was held for the whole stream', () => {
  expect(figuresOf(accountOf([...texts(300, 21, 50), [1310, -400]]))).toEqual({
    firstArrivalMs: 300,
    ttftMs: 1310,
    maxDelayMs: 1010,
    isMostlyHeld: true,
    isOneLump: true,
  });
});

test.each([
  [
    'in three lumps of a long stream',
    [...texts(0, 600, 100), ...[1, 2, 3].map((n) => [n * 20_000 - 1, -2000])],
    {},
    true,
  ],
  ['by the sentence', [...texts(0, 100, 50), ...texts(499, 10, 500).map(([at]) => [at, -100])], {}, false],
  ['late, after one burst', [...texts(0, 20, 1), [900, -200]], {}, false],
  ['after the process was blocked', [...texts(0, 2, 900), [901, -200]], { blockedFrom: 5, blockedMs: 880 }, false],
  ['to a user who was not reading', [...texts(0, 20, 50), [2000, -200]], { isCongested: true }, false],
])('whether text that leaves %s was held', (_, events, how, expected) => {
  expect(figuresOf(accountOf(events, how)).isMostlyHeld).toBe(expected);
});

test("a helper's text is not the answer, whatever is written after it", () => {
  const answer = accountOf(relayed(texts(2000, 5, 20)));
  for (const bytes of [8, 900]) {
    const helper = accountOf([...texts(0, 30, 50), [1500, -bytes]]);
    expect(figuresOf(helper, answer)).toMatchObject({ ttftMs: 2001, maxDelayMs: 1, isMostlyHeld: false });
  }
});

test("progress events during a helper's call are not the answer", () => {
  const helper = accountOf([...texts(390, 20, 50), ...[400, 800, 1200].map((at) => [at, -90])]);
  expect(figuresOf(helper, accountOf(relayed(texts(2000, 5, 20))))).toMatchObject({ ttftMs: 2001, maxDelayMs: 1 });
});

const progress = (from, until, gapMs) =>
  texts(from, Math.floor((until - from) / gapMs), gapMs).map(([at]) => [at, -20]);

test.each([120, 50])('an answer that is collected behind a small event every %i ms was held', (gapMs) => {
  const events = [...texts(0, 400, 10), ...progress(gapMs + 1, 4500, gapMs), [4500, -4020]];
  expect(figuresOf(accountOf(events))).toMatchObject({ ttftMs: 4500, maxDelayMs: 4500, isMostlyHeld: true });
});

test.each([
  ['once', [[4001, -4020]], 3990],
  ['in two lumps', [3305, 4001].map((at) => [at, -3400]), 3300],
])('an answer that leaves %s was held, though one small event could have carried its start', (_, writes, delayMs) => {
  const figures = figuresOf(accountOf([...texts(0, 400, 10), ...progress(1, 4000, 120), ...writes]));
  expect(figures).toMatchObject({ maxDelayMs: expect.closeTo(delayMs, -2), isMostlyHeld: true });
});

test.each([
  ['as it comes', relayed(texts(4000, 20, 10))],
  ['in large frames', texts(4000, 20, 10).flatMap((text) => [text, [text[0] + 1, -2500]])],
  ['before a large last event', [...relayed(texts(4000, 20, 10)), [4300, -5000]]],
])('a hidden part is not held text, if the rest leaves %s', (_, rest) => {
  const figures = figuresOf(accountOf([...texts(0, 400, 10), ...progress(121, 4000, 120), ...rest]));
  expect(figures.isMostlyHeld).toBe(false);
  expect(figures.maxDelayMs).toBeLessThan(200);
});

test("a helper's text behind small events is not held text", () => {
  const helper = accountOf([...texts(0, 400, 10), ...progress(121, 4200, 120)]);
  helper.passOver(false);
  helper.wrote(5000, 4300, 4300);
  helper.settle(false);
  expect(figuresOf(helper).isMostlyHeld).toBe(false);
  const beside = accountOf([...texts(0, 400, 10), ...progress(121, 4000, 120), [4300, -5000]]);
  expect(figuresOf(beside, accountOf(relayed(texts(2000, 5, 20))))).toMatchObject({
    maxDelayMs: 1,
    isMostlyHeld: false,
  });
});

test('a chunk costs the same however many calls the request has made', () => {
  const ledger = new TextLedger();
  const spies = (['settle', 'wrote', 'passOver'] as const).map((name) => vi.spyOn(TextAccount.prototype, name));
  for (let at = 0; at < 500; at++) {
    const call = ledger.openAccount();
    ledger.callBegan(false);
    ledger.awaitWrite(call);
    call.textCame(10, at, at, false);
    ledger.wrote(10, at, at);
    ledger.settle(false);
    ledger.callEnded(call);
  }
  expect(spies.map(({ mock }) => mock.calls.length)).toEqual([500, 500, 499]);
  vi.restoreAllMocks();
});

test('text that is written before more comes is never held, at any pace', () => {
  assert(
    property(array(integer({ min: 2, max: 60_000 }), { minLength: 1 }), (gaps) => {
      let at = 0;
      const figures = figuresOf(accountOf(relayed(gaps.map((gap) => [(at += gap), 10]))));
      expect(figures).toMatchObject({ ttftMs: gaps[0] + 1, maxDelayMs: 1, isMostlyHeld: false });
    }),
  );
});
