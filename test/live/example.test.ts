import { expect, test } from 'vitest';
import { runNode } from '../support/run-app.ts';
import { TIMEOUT_MS } from './support/ask.ts';
import { withLlamaServer } from './support/llama-server.ts';

/** Every answer is long enough to be cancelled. */
const FLAGS = ['--parallel', '1', '--ctx-size', '1024', '--predict', '64', '--ignore-eos'];

test("npm start runs its streams against OPENAI_BASE_URL, and reports the server's token counts", () =>
  withLlamaServer(FLAGS, async ({ url, tasks }) => {
    const env = { OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: 'none', OPENAI_MODEL: 'smollm2' };
    const run = await runNode(() => ['examples/start.mjs'], { env, timeout: TIMEOUT_MS });
    expect(run.stderr.match(/^. streamText · .*/gm)).toEqual([
      '✔ streamText · healthy · smollm2: finished',
      '✔ streamText · stall · smollm2: finished',
      '✔ streamText · fallback · smollm2: finished',
      '■ streamText · cancel · smollm2: signal',
      '✔ streamText · slow-consumer · smollm2: finished',
      '✔ streamText · buffered · smollm2: finished',
      '✔ streamText · blocked · smollm2: finished',
      '✔ streamText · retry · gpt-4o-mini: finished',
    ]);
    expect(run.exit).toBe(0);

    const finished = (await tasks(7)).toSpliced(3, 1);
    // The last stream is the bundled provider's.
    const reported = run.stderr.match(/\d+ in\b.* \d+ out/g).slice(0, -1);
    expect(reported.map((line) => line.match(/\d+(?= in| out)/g).map(Number))).toEqual(
      finished.map(({ inputTokens, outputTokens }) => [inputTokens, outputTokens]),
    );
  }));
