import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { SendQueue } from '../../src/sdk/export/send-queue.ts';

const SENT = { status: 'sent', rejected: 0 };
const DOWN = { status: 'retry', cause: 'ECONNREFUSED' };

function queueWith(answer, limits) {
  const tries = [];
  const news = [];
  const send = async (body) => (tries.push(body[0]), answer(tries.length));
  const queue = new SendQueue(send, { maxBytes: 100, maxSpans: 100, concurrency: 1, ...limits }, (item) =>
    news.push(item),
  );
  return { queue, tries, news, add: (id) => queue.add({ body: Uint8Array.of(id, 0), spanCount: 10 }) };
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
  expect(tries.length).toBeLessThan(20);
  [2, 3, 4, 5].forEach(add);
  isDown = false;
  await vi.advanceTimersByTimeAsync(5000);
  expect(tries.slice(-3)).toEqual([3, 4, 5]);
  expect(news.filter(({ kind }) => kind === 'dropped').map(({ spanCount }) => spanCount)).toEqual([10, 10]);
});

test('Retry-After is obeyed', async () => {
  const { add, tries } = queueWith((count) => (count === 1 ? { ...DOWN, afterMs: 20_000 } : SENT));
  add(1);
  await vi.advanceTimersByTimeAsync(19_999);
  expect(tries).toEqual([1]);
  await vi.advanceTimersByTimeAsync(1);
  expect(tries).toEqual([1, 1]);
});

test('a flush gives up quickly on a collector that is down, and keeps the batch', async () => {
  let isDown = true;
  const { add, queue, news } = queueWith(() => (isDown ? DOWN : SENT));
  let isFlushed = false;
  add(1);
  void queue.flush().then(() => (isFlushed = true));
  await vi.advanceTimersByTimeAsync(200);
  expect(isFlushed).toBe(true);
  isDown = false;
  await queue.flush();
  expect(news.at(-1)).toEqual({ kind: 'sent', spanCount: 10 });
});

test('what the collector refuses, whole or in part, is counted and not sent again', async () => {
  const { add, queue, tries, news } = queueWith((count) =>
    count === 1 ? { status: 'refused', cause: 'HTTP status 400' } : { status: 'sent', rejected: 3 },
  );
  [1, 2].forEach(add);
  await queue.flush();
  expect([tries, news.map(({ kind, spanCount }) => `${kind} ${spanCount}`)]).toEqual([
    [1, 2],
    ['dropped 10', 'sent 7', 'dropped 3'],
  ]);
});
