// Frameworks that are too large for `npm test`, with the tarball installed beside them.
import { expect, test } from 'vitest';
import { runNode } from '../support/run-app.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { install, packedTarball } from '../support/tarball.ts';

const tarball = packedTarball();

test('start() works under Jest, with its fake timers', async () => {
  const cwd = scratchDirectory({
    'package.json': { private: true },
    'app.test.js': `
      jest.useFakeTimers();
      const { start, observeStream, flush } = require('streamscope');
      test('a stream', async () => {
        start();
        for await (const _ of observeStream((async function* () { yield 'a'; })(), { model: 'a' }));
        expect(jest.getTimerCount()).toBe(0);
        jest.useRealTimers();
        const { OpenAI } = require('openai');
        const client = new OpenAI({ apiKey: 'k', baseURL: process.env.OTEL_EXPORTER_OTLP_ENDPOINT.replace('otlp', 'v1') });
        for await (const _ of await client.chat.completions.create({ model: 'b', messages: [], stream: true }));
        await flush();
      });`,
  });
  install(cwd, tarball(), 'jest@30.5.2', 'openai@6.49.0');
  const run = await runNode(() => ['node_modules/jest/bin/jest.js', '--no-watchman'], { cwd });
  expect(run.stdout + run.stderr).not.toContain('streamscope:');
  expect([run.exit, run.calls.map(({ name }) => name)]).toEqual([0, ['chat a', 'chat b']]);
  expect(run.callsTo('b')[0].attributes['gen_ai.stream.end_reason']).toBe('finished');
});
