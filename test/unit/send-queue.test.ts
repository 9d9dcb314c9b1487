import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { SendQueue } from '../../src/sdk/export/send-queue.ts';
import { NO_ANSWER } from '../../src/sdk/export/send-result.ts';

const SENT = { status: 'sent', rejected: 0 };
const DOWN = { status: 'retry', trouble: 'down', cause: 'ECONNREFUSED' };
const BUSY = { status: 'retry', trouble: 'busy', cause: 'HTTP status 503' };
const TOO_LARGE = { status: 'too-large', cause: 'HTTP status 413' };

/** Here each byte is a span. */
function split(body, maxBytes) {
  const size = Math.max(1, Math.floor(maxBytes));
  return Array.from({ length: Math.ceil(body.length / size) }, (_, index) => {
    const part = body.subarray(index * size, (index + 1) * size);
    return { body: part, spanCount: part.length };
  });
}

function queueWith(answer, limits) {
  const tries = [];
  const news = [];
  const send = async (body, timeoutMs) => (tries.push(body[0]), answer(tries.length, body, timeoutMs));
  const defaults = { maxBytes: 100, maxSpans: 100, concurrency: 1, timeoutMs: 30_000 };
  const queue = new SendQueue({ send, split }, { ...defaults, ...limits }, (item) => news.push(item));
  return {
    queue,
    tries,
    news,
    add: (id) => queue.add({ body: Uint8Array.of(id, 0), spanCount: 10 }),
    addSpans: (ids) => queue.add({ body: Uint8Array.from(ids), spanCount: ids.length }),
    /** How long a flush takes on the fake clock. */
    async flushMs(timeoutMs) {
      const start = performance.now();
      const took = queue.flush(timeoutMs).then(() => performance.now() - start);
      await vi.advanceTimersByTimeAsync(timeoutMs);
      return took;
    },
  };
}

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test('one failure is retried without a word', async () => {
  const { add, tries, news } = queueWith((count) => (count === 1 ? DOWN : SENT));
  [1, 2].forEach(add);
  await vi.runAllTimersAsync();
  expect([tries, news.map(({ kind }) => kind)]).toEqual([
    [1, 1, 2],
    ['sent', 'sent'],
  ]);
});

test('an outage backs off, stays within its bytes, and ends with the newest batches sent in order', async () => {
  let isDown = true;
  const { add, tries, news } = queueWith(() => (isDown ? DOWN : SENT), { maxBytes: 6 });
  add(1);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(tries.length).toBeLessThan(30);
  [2, 3, 4, 5].forEach(add);
  isDown = false;
  await vi.advanceTimersByTimeAsync(5000);
  expect(tries.slice(-3)).toEqual([3, 4, 5]);
  expect(news.filter(({ kind }) => kind === 'dropped').map(({ spanCount }) => spanCount)).toEqual([10, 10]);
});

test('processes that failed together do not retry together', async () => {
  const moments = new Set();
  for (let index = 0; index < 20; index++)
    queueWith((count) => (count === 1 ? DOWN : (moments.add(performance.now()), SENT))).add(1);
  await vi.runAllTimersAsync();
  expect(moments.size).toBeGreaterThan(1);
});

test('what the collector refuses, whole or in part, is counted and not sent again', async () => {
  const { add, queue, tries, news } = queueWith((count) =>
    count === 1 ? { status: 'refused', cause: 'HTTP status 400' } : { status: 'sent', rejected: 3 },
  );
  [1, 2].forEach(add);
  await queue.flush(2000);
  expect(tries).toEqual([1, 2]);
  expect(news).toMatchObject([
    { kind: 'dropped', spanCount: 10 },
    { kind: 'sent', spanCount: 7, rejected: 3 },
  ]);
});

describe('a flush', () => {
  test('gives up quickly on a collector that is down, and keeps the batch', async () => {
    let isDown = true;
    const { add, flushMs, news } = queueWith(() => (isDown ? DOWN : SENT));
    add(1);
    await vi.advanceTimersByTimeAsync(60_000);
    expect(await flushMs(2000)).toBeLessThanOrEqual(100);
    isDown = false;
    await flushMs(2000);
    expect(news.at(-1)).toMatchObject({ kind: 'sent', spanCount: 10 });
  });

  test('tries an overloaded collector for its whole time, and no longer', async () => {
    let busyUntil = Infinity;
    const { add, flushMs, news } = queueWith(() => (performance.now() < busyUntil ? BUSY : SENT));
    add(1);
    expect(await flushMs(2000)).toBe(2000);
    busyUntil = performance.now() + 1700;
    expect(await flushMs(2000)).toBeLessThan(2000);
    expect(news.at(-1).kind).toBe('sent');
  });

  test("keeps the collector's delay, and returns at once if that is past its deadline", async () => {
    const { add, flushMs, tries, news } = queueWith((count) => (count === 1 ? { ...BUSY, afterMs: 3000 } : SENT));
    add(1);
    expect([await flushMs(2000), tries, news]).toEqual([0, [1], [{ kind: 'unreachable', cause: BUSY.cause }]]);
    expect([await flushMs(2000), tries]).toEqual([1000, [1, 1]]);
  });
});

test('the longest delay that concurrent requests are given is obeyed', async () => {
  const answers = [BUSY, { ...BUSY, afterMs: 20_000 }, { ...BUSY, afterMs: 1000 }];
  const { add, tries } = queueWith((count) => answers[count - 1] ?? SENT, { concurrency: 3 });
  [1, 2, 3].forEach(add);
  await vi.advanceTimersByTimeAsync(19_999);
  expect(tries).toHaveLength(3);
  await vi.advanceTimersByTimeAsync(1);
  expect(tries).toHaveLength(6);
});

test('a missing answer is told at once, and doubles the wait until the collector is quick again', async () => {
  let answerMs = 100_000;
  const waits = [];
  const { add, news } = queueWith(async (_count, _body, timeoutMs) => {
    waits.push(timeoutMs / 1000);
    await new Promise((resolve) => setTimeout(resolve, Math.min(answerMs, timeoutMs)));
    return answerMs < timeoutMs ? SENT : NO_ANSWER;
  });
  [1, 2].forEach(add);
  await vi.advanceTimersByTimeAsync(30_000);
  expect(news).toEqual([{ kind: 'unreachable', cause: 'no answer' }]);
  await vi.runAllTimersAsync();
  answerMs = 10;
  [3, 4].forEach(add);
  await vi.runAllTimersAsync();
  expect(waits).toEqual([30, 60, 120, 120, 120, 30]);
  expect(news.filter(({ kind }) => kind === 'sent')).toHaveLength(4);
});

describe('a request that is too large', () => {
  test('is split in order, and later ones are split first, for ten minutes', async () => {
    const sizes = [];
    const { addSpans, tries } = queueWith((_, body) => (sizes.push(body.length), body.length > 3 ? TOO_LARGE : SENT));
    for (const ids of [
      [1, 2, 3, 4, 5, 6, 7, 8],
      [9, 10, 11, 12],
    ]) {
      addSpans(ids);
      await vi.advanceTimersByTimeAsync(300_000);
    }
    expect([tries, sizes]).toEqual([
      [1, 1, 1, 3, 5, 7, 9, 11],
      [8, 4, 2, 2, 2, 2, 2, 2],
    ]);
    addSpans([1, 2, 3]);
    expect(sizes.at(-1)).toBe(3);
  });

  test('loses only an item that is too large alone', async () => {
    const { addSpans, queue, news } = queueWith((_, body) => (body.includes(3) ? TOO_LARGE : SENT));
    addSpans([1, 2, 3, 4]);
    await queue.flush(2000);
    expect(news.map(({ kind, spanCount }) => `${kind} ${spanCount}`)).toEqual(['sent 2', 'dropped 1', 'sent 1']);
  });
});
