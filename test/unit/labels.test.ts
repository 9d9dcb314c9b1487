import * as fc from 'fast-check';
import { beforeEach, expect, test, vi } from 'vitest';

const MODEL = 'gen_ai.request.model';
const ERROR = 'error.type';
const REASON = 'gen_ai.stream.end_reason';
let Labels;

async function startAfresh() {
  vi.resetModules();
  ({ Labels } = await import('../../src/semconv/labels.ts'));
}

beforeEach(async () => {
  vi.spyOn(console, 'error').mockImplementation(() => {});
  await startAfresh();
});

/** Labels a call as it starts and as it ends, and gives the latter. */
function call(model, { fails = false, task } = {}) {
  const request = (hasWorked) => Labels.NONE.with(MODEL, model, hasWorked).with('task', task, hasWorked);
  request(false);
  return request(!fails)
    .with(ERROR, fails ? 'NotFoundError' : undefined)
    .with(REASON, fails ? 'provider_error' : 'finished').attributes;
}

test('however many names have only failed, and whenever, a thousand that work keep their label', async () => {
  const property = fc.asyncProperty(fc.nat(3000), fc.nat(4), async (before, between) => {
    await startAfresh();
    let typos = 0;
    const mistype = (count) => Array.from({ length: count }, () => call(`typo-${typos++}`, { fails: true }));
    mistype(before);
    for (let model = 0; model < 1000; model++) {
      mistype(between);
      expect(call(`m${model}`)[MODEL]).toBe(`m${model}`);
      expect(call(`m${model}`, { fails: true })).toMatchObject({ [MODEL]: `m${model}`, [ERROR]: 'NotFoundError' });
    }
  });
  await fc.assert(property, { numRuns: 8 });
});

test('a label holds a thousand values of each kind', () => {
  const values = (fails) => new Set(Array.from({ length: 3000 }, (_, n) => call(`${fails}${n}`, { fails })[MODEL]));
  expect([values(true).size, values(false).size]).toEqual([1001, 1001]);
});

test('a series that overflows keeps its error type and its ending', () => {
  for (let n = 0; n < 40_000; n++) call(`m${n % 200}`, { task: `t${Math.floor(n / 200)}` });
  expect(call('m1', { task: 'late' })).toEqual({ 'otel.metric.overflow': true, [REASON]: 'finished' });
  for (const task of ['late', 't0'])
    expect(call('m1', { task, fails: true })).toEqual({
      'otel.metric.overflow': true,
      [ERROR]: 'NotFoundError',
      [REASON]: 'provider_error',
    });
});
