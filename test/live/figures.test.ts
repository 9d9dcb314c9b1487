// Our figures for finished calls beside the server's own. No bound is a fixed speed, so a busy machine only widens them.
import { beforeAll, describe, expect, test } from 'vitest';
import { ask, CLIENTS, storyPrompt } from './support/ask.ts';
import { SERVED_MODEL, withLlamaServer } from './support/llama-server.ts';

/** One slot, so that requests queue. Every answer runs to its limit. */
const FLAGS = ['--parallel', '1', '--ctx-size', '1024', '--predict', '32', '--ignore-eos'];
/** The log rounds its times, and a span's start is not exact. */
const ROUNDING_MS = 2;

const ALONE = [
  { name: 'short', prompt: storyPrompt('mill') },
  { name: 'long', prompt: storyPrompt('lighthouse', 16) },
  { name: 'cached', prompt: storyPrompt('lighthouse', 16) },
  { name: 'whole', prompt: storyPrompt('harbour'), isWhole: true },
];
/** In order of length, which tells them apart in the log. */
const QUEUED = [0, 1, 2].map((index) => ({ name: `queued-${index}`, prompt: storyPrompt('tower', index) }));
const QUESTIONS = [...ALONE, ...QUEUED];
const namesOf = (questions) => questions.map(({ name }) => name);
const STREAMS = namesOf(QUESTIONS.filter(({ isWhole }) => !isWhole));

describe.each(CLIENTS)('$title', ({ file, hasTimings, hasOperation }) => {
  let run;
  let server;
  const callOf = (name) => run.callsTo(name)[0];
  const figure = (name, key) => callOf(name).attributes[`gen_ai.stream.${key}`];

  beforeAll(() =>
    withLlamaServer(FLAGS, async (llama) => {
      run = await ask(file, llama, [...ALONE.map((question) => [question]), QUEUED]);
      const tasks = await llama.tasks(QUESTIONS.length);
      const queued = tasks.splice(ALONE.length).toSorted((a, b) => a.inputTokens - b.inputTokens);
      server = Object.fromEntries([...tasks, ...queued].map((task, index) => [QUESTIONS[index].name, task]));
    }),
  );

  test('each call is one span that finished', () => {
    expect(run.calls.map(({ attributes }) => attributes['gen_ai.request.model']).toSorted()).toEqual(
      namesOf(QUESTIONS).toSorted(),
    );
    expect(run.operations).toHaveLength(hasOperation ? QUESTIONS.length : 0);
    expect(run.spans.filter(({ failed }) => failed)).toEqual([]);
    expect(STREAMS.map((name) => figure(name, 'end_reason'))).toEqual(STREAMS.map(() => 'finished'));
    expect(run.stderr).not.toContain('streamscope');
  });

  test('the provider is llama.cpp, and has no price', () => {
    for (const { attributes } of run.calls) {
      expect(attributes).toMatchObject({ 'gen_ai.provider.name': 'llama.cpp', 'gen_ai.response.model': SERVED_MODEL });
      expect(attributes).not.toHaveProperty(['gen_ai.usage.cost.amount']);
    }
    expect(run.points('gen_ai.client.cost')).toEqual([]);
  });

  test.each(namesOf(QUESTIONS))("%s has the server's token counts", (name) => {
    const { inputTokens, cachedTokens, outputTokens } = server[name];
    expect(callOf(name).attributes).toMatchObject({
      'gen_ai.usage.input_tokens': inputTokens,
      'gen_ai.usage.cache_read.input_tokens': cachedTokens,
      'gen_ai.usage.output_tokens': outputTokens,
    });
    const labels = { 'gen_ai.request.model': name };
    expect(run.sum('gen_ai.client.token.usage', labels)).toBe(inputTokens + outputTokens);
    expect(run.sum('gen_ai.client.cache.read_tokens', labels)).toBe(cachedTokens);
  });

  test('a repeated prompt comes from the cache, and is answered sooner', () => {
    expect(server.short.cachedTokens).toBe(0);
    // The server always evaluates a prompt's last token.
    expect(server.cached.cachedTokens).toBe(server.long.inputTokens - 1);
    expect(figure('cached', 'ttft_ms')).toBeLessThan(figure('long', 'ttft_ms'));
  });

  test.each(STREAMS)("%s has a TTFT between the server's prompt time and the app's wait", (name) => {
    expect(figure(name, 'ttft_ms')).toBeGreaterThan(server[name].promptMs - ROUNDING_MS);
    expect(figure(name, 'ttft_ms')).toBeLessThan(run.result[name].firstTextMs + ROUNDING_MS);
  });

  test("a queued call's TTFT includes its wait for the slot", () => {
    const names = namesOf(QUEUED).toSorted((a, b) => server[a].launchedAt - server[b].launchedAt);
    const [first] = names;
    for (const name of names) {
      const ours = callOf(name).start + figure(name, 'ttft_ms') - callOf(first).start;
      const theirs = server[name].launchedAt + server[name].promptMs - server[first].launchedAt;
      expect(ours).toBeGreaterThan(theirs - ROUNDING_MS);
    }
  });

  test.each(hasTimings ? STREAMS : [])("%s has the server's times and pace", (name) => {
    const { promptMs, generationMs, outputTokens } = server[name];
    expect(figure(name, 'server_prompt_ms')).toBeCloseTo(promptMs, 1);
    expect(figure(name, 'server_generation_ms')).toBeCloseTo(generationMs, 1);
    // The first token's time is the prompt's, so the generation time covers one token less.
    const tokens = (figure(name, 'output_tokens_per_second') * generationMs) / 1000;
    expect(tokens).toBeCloseTo(outputTokens - 1, 1);
  });

  test('not every stream goes without a pace', () => {
    expect(STREAMS.filter((name) => figure(name, 'output_tokens_per_second') > 0)).not.toEqual([]);
  });

  test.each(hasTimings ? [] : STREAMS)("%s has no server's times, and a pace within 10 percent or none", (name) => {
    expect([figure(name, 'server_prompt_ms'), figure(name, 'server_generation_ms')]).toEqual([undefined, undefined]);
    const { generationMs, outputTokens } = server[name];
    const { firstTextMs, lastTextMs } = run.result[name];
    // A busy machine delays the first or the last text on its way, which no client can know.
    const skewMs = Math.abs(lastTextMs - firstTextMs - generationMs);
    const pace = figure(name, 'output_tokens_per_second');
    const errorMs = pace === undefined ? 0 : Math.abs(((outputTokens - 1) / pace) * 1000 - generationMs);
    expect(errorMs).toBeLessThan(generationMs / 10 + skewMs);
  });
});
