// The app's end of the sender thread, with threads that fail on cue.
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { ExportLog } from '../../src/sdk/export/export-log.ts';
import { Sender } from '../../src/sdk/export/sender.ts';

const threads = vi.hoisted(() => ({ started: [], tries: 0, failWith: undefined }));
vi.mock('../../src/sdk/export/thread-link.ts', () => ({
  ThreadLink: class {
    parcels = [];
    flushes = [];
    askToFlush = (number) => this.flushes.push(number);
    waitFor = () => 'late';
    stop() {}
    hand = (parcel) => this.parcels.push(parcel.body[0]);
    constructor(_config, _env, listener) {
      threads.tries++;
      if (threads.failWith) throw Object.assign(new Error('no thread'), { code: threads.failWith });
      threads.started.push(Object.assign(this, listener));
    }
  },
}));

let sender, dropped, warnings;
const post = (id) => sender.post({ signal: 'traces', body: Uint8Array.of(id), spanCount: 1 });

beforeEach(() => {
  vi.useFakeTimers();
  Object.assign(threads, { started: [], tries: 0, failWith: undefined });
  [dropped, warnings] = [0, []];
  vi.spyOn(console, 'error').mockImplementation((_, line) => warnings.push(line));
  const targets = { traces: { protocol: 'http/json', url: 'http://collector.test/v1/traces' } };
  sender = new Sender({ targets, maxQueuedSpans: 3 }, new ExportLog(targets, (count) => (dropped += count)));
});
afterEach(() => (sender.close(), void vi.useRealTimers().restoreAllMocks()));

test('a thread that cannot start is tried with a back-off, and gets the newest parcels', async () => {
  threads.failWith = 'ERR_WORKER_INIT_FAILED';
  [1, 2, 3, 4, 5].forEach(post);
  expect(threads.tries).toBe(1);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(threads.tries).toBeLessThan(12);
  threads.failWith = undefined;
  await vi.advanceTimersByTimeAsync(30_000);
  expect([threads.started.map(({ parcels }) => parcels), dropped]).toEqual([[[3, 4, 5]], 2]);
});

test('a flush goes on with the next thread', async () => {
  post(1);
  const flushed = sender.flush(2000);
  threads.started[0].died('it stopped', [{ signal: 'traces', body: Uint8Array.of(1), spanCount: 1 }], 0);
  await vi.advanceTimersByTimeAsync(100);
  const [, next] = threads.started;
  next.heard({ kind: 'flushed', flush: next.flushes[0] });
  await flushed;
  expect(next.parcels).toEqual([1]);
});

test('a denied permission is final', async () => {
  threads.failWith = 'ERR_ACCESS_DENIED';
  [1, 2].forEach(post);
  await sender.flush(2000);
  sender.flushNow(2000);
  expect([threads.tries, vi.getTimerCount()]).toEqual([1, 0]);
  expect(warnings[0]).toContain('--allow-worker');
});

test('a second flush at exit deals only with what is new', () => {
  [1, 2].forEach(post);
  sender.flushNow(2000);
  sender.flushNow(2000);
  expect(threads.started[0].flushes).toHaveLength(1);
  post(3);
  sender.flushNow(2000);
  expect(warnings).toEqual([
    expect.stringContaining('(no answer in time). 2 spans were not delivered.'),
    'streamscope: 1 span was not delivered.',
  ]);
});
