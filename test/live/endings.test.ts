// Calls that a live server does not finish: an abort, a prompt and an answer that overflow its context, and its death.
import { beforeAll, describe, expect, test } from 'vitest';
import { ask, CLIENTS, storyPrompt } from './support/ask.ts';
import { withLlamaServer } from './support/llama-server.ts';

/** Two slots share one small context, which two endless answers fill. */
const FLAGS = ['--parallel', '2', '--kv-unified', '--ctx-size', '256', '--cache-ram', '0', '--ignore-eos'];

const ROUNDS = [
  [{ name: 'abort', prompt: storyPrompt('mill'), interrupt: 'abort' }],
  [{ name: 'too-long', prompt: storyPrompt('lighthouse', 40) }],
  [
    { name: 'crowded-0', prompt: storyPrompt('harbour', 5) },
    { name: 'crowded-1', prompt: storyPrompt('tower', 5) },
  ],
  [{ name: 'killed', prompt: storyPrompt('mill'), interrupt: 'kill' }],
];
const ENDINGS = [
  ['abort', 'aborted', 'signal'],
  ['too-long', 'error', 'provider_error'],
  ['crowded-0', 'error', 'provider_error'],
  ['crowded-1', 'error', 'provider_error'],
  ['killed', 'error', 'transport_error'],
];

describe.each(CLIENTS)('$title', ({ file, hasOperation }) => {
  let run;
  let tasks;
  const attributesOf = (name) => run.callsTo(name)[0].attributes;

  beforeAll(() =>
    withLlamaServer(FLAGS, async (llama) => {
      run = await ask(file, llama, ROUNDS);
      tasks = await llama.tasks(1);
    }),
  );

  test.each(ENDINGS)('%s gives one span that ends as %s, %s', (name, termination, reason) => {
    const calls = run.callsTo(name);
    expect(calls).toHaveLength(1);
    const operations = run.operations.filter(({ id }) => id === calls[0].parentId);
    expect(operations).toHaveLength(hasOperation ? 1 : 0);
    for (const span of [...calls, ...operations]) {
      expect(span).toMatchObject({
        failed: true,
        attributes: { 'gen_ai.stream.termination': termination, 'gen_ai.stream.end_reason': reason },
      });
    }
    const labels = { 'gen_ai.request.model': name, 'gen_ai.stream.end_reason': reason };
    expect(run.sum('gen_ai.stream.ended', labels)).toBe(1);
  });

  test.each(ENDINGS)('%s names llama.cpp, and invents no finish, output count or cost', (name) => {
    const attributes = attributesOf(name);
    expect(attributes['gen_ai.provider.name']).toBe('llama.cpp');
    for (const key of ['gen_ai.response.finish_reasons', 'gen_ai.usage.output_tokens', 'gen_ai.usage.cost.amount'])
      expect(attributes).not.toHaveProperty([key]);
  });

  test('the abort reaches the server, which stops generating', () => {
    expect(tasks[0].wasCancelled).toBe(true);
    expect(tasks[0].outputTokens).toBeUndefined();
  });

  test('a prompt that is too long keeps its status, and has no TTFT', () => {
    expect(attributesOf('too-long')['http.response.status_code']).toBe(400);
    expect(attributesOf('too-long')).not.toHaveProperty(['gen_ai.stream.ttft_ms']);
  });

  test("an error frame keeps its numeric code, and a killed server the socket's", () => {
    expect(attributesOf('crowded-0')['gen_ai.error.code']).toBe('500');
    expect(attributesOf('killed')['gen_ai.error.code']).toMatch(/^(UND_ERR_SOCKET|ECONNRESET)$/);
  });

  test.each(['abort', 'crowded-0', 'killed'])('%s keeps its TTFT', (name) => {
    expect(attributesOf(name)['gen_ai.stream.ttft_ms']).toBeLessThan(run.result[name].firstTextMs + 2);
  });

  test("no stream is left open, and neither a prompt nor the server's error text leaves", () => {
    expect(run.points('gen_ai.stream.active').filter(({ sum }) => sum !== 0)).toEqual([]);
    expect(JSON.stringify(run.exports)).not.toMatch(/long story|context size/i);
    expect(run.stderr).not.toContain('streamscope');
  });
});
