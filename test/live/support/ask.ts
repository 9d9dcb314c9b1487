// Puts questions to a live server through a real client, in a child process under the real preload.
import { runApp } from '../../support/run-app.ts';

/** `file` is in test/support/clients. llama.cpp adds its `timings` to chat and legacy completions only. */
export const CLIENTS = [
  { title: 'openai chat', file: 'openai', hasTimings: true },
  { title: 'openai responses', file: 'responses' },
  { title: 'openai completions', file: 'completions', hasTimings: true },
  { title: 'anthropic', file: 'anthropic' },
  { title: 'ai', file: 'vercel-ai', hasTimings: true, hasOperation: true },
  { title: 'Registry', file: 'registry', hasTimings: true, hasOperation: true },
  { title: 'fetch', file: 'http', hasTimings: true },
];

/** How long an app may run. A slow machine takes a fifth of a second for each token. */
export const TIMEOUT_MS = 280_000;
/** Low, so that a quick machine has stall spans among the others as a slow one does. */
const env = { STREAMSCOPE_STALL_AFTER_MS: '50' };

async function app({ connect, load, read, input: { file, url, pid, rounds } }) {
  // llama.cpp closes a stream's connection after offering to keep it, so a request that reuses it may be reset.
  const { fetch } = globalThis;
  let connection;
  globalThis.fetch = (target, init) =>
    fetch(target, { ...init, headers: [...new Headers(init.headers), ['connection', connection]] });
  const adapter =
    file === 'registry' &&
    (await load('@llm-ports/adapter-openai')).createOpenAIAdapter({
      apiKey: 'none',
      baseURL: `${url}/v1`,
      maxRetries: 0,
      fetch: globalThis.fetch,
    });

  const seen = {};
  async function ask({ name, prompt, isWhole, interrupt }) {
    const messages = [{ role: 'user', content: prompt }];
    const { stream, whole, textOf } = await connect(file, { url, adapter, messages });
    // After `Connection: close`, undici takes a cut in a chunked body for its end, which would hide the server's death.
    connection = interrupt === 'kill' ? 'keep-alive' : 'close';
    if (isWhole) return void (await whole(name));

    const user = new AbortController();
    const interruptions = { abort: () => user.abort(), kill: () => process.kill(pid, 'SIGKILL') };
    const textTimes = [];
    const start = performance.now();
    await read(stream(name, user.signal), (chunk) => {
      if (textOf(chunk) && textTimes.push(performance.now() - start) === 3) interruptions[interrupt]?.();
    });
    seen[name] = { texts: textTimes.length, firstTextMs: textTimes[0], lastTextMs: textTimes.at(-1) };
  }
  for (const round of rounds) await Promise.all(round.map(ask));
  return seen;
}

/**
 * Asks the questions of each round at once, and the rounds in turn. A question's `name` goes out as its model, which
 * llama.cpp ignores. `interrupt` is `abort` or `kill`, done at the third text. `result` has what the app saw, by name.
 */
export const ask = (file, { url, pid }, rounds) =>
  runApp(app, { input: { file, url, pid, rounds }, env, timeout: TIMEOUT_MS });

/** A prompt of about ten tokens a sentence, to which the model has a long answer. */
export const storyPrompt = (subject, sentences = 0) =>
  `${`The ${subject} stood by the sea for many years. `.repeat(sentences)}Tell a long story about the ${subject}.`;
