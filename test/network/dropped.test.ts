import { expect, test } from 'vitest';
import { runApp } from '../support/run-app.ts';
import { outcomes } from './support.ts';

test('a response of `fetch` that is dropped unread is abandoned, at its last activity', async () => {
  const run = await runApp(
    async ({ load, url, messages, sleep, collectUntil }) => {
      let hasEnded = false;
      (await load('streamscope')).addSink({
        emit: ({ event_type }) => (hasEnded ||= event_type === 'llm.attempt.failed'),
      });
      const body = JSON.stringify({ model: 'dropped', messages, stream: true });
      const held = [await fetch(`${url}/v1/chat/completions`, { method: 'POST', body })];
      await sleep(1000);
      const droppedAt = Date.now();
      held.pop();
      await collectUntil(() => hasEnded);
      return droppedAt;
    },
    { scripts: { dropped: { fault: 'hang' } }, nodeArgs: ['--expose-gc'] },
  );
  expect(outcomes(run, 'dropped')).toEqual(['abandoned cancelled']);
  expect(run.calls[0].end).toBeLessThan(run.result);
});
