// One provider call gives one outcome event, whatever it goes through.
import { beforeAll, describe, expect, test } from 'vitest';
import { CLIENTS as ALL_CLIENTS } from '../support/client-table.ts';
import { runApp } from '../support/run-app.ts';
import { CANARY } from '../support/wires/sse.ts';
import { completions, failures, nodeEnds, outline, tokens } from './events.ts';

// One HTTP/1 provider serves them all here.
const CLIENTS = ALL_CLIENTS.filter(({ http2 }) => !http2);
const STATUSES = {
  400: 'provider_invalid_request',
  401: 'provider_authentication',
  404: 'provider_invalid_model',
  429: 'provider_rate_limit',
  500: 'provider_unavailable',
};
const scripts = {
  unfinished: { gated: true },
  silent: { usage: null },
  tooled: { tool: true, texts: [] },
  ...Object.fromEntries(Object.keys(STATUSES).map((status) => [`status-${status}`, { status: Number(status) }])),
};

async function app(tools) {
  const { connect, require, read, release, input } = tools;
  const { record, withNode, observeStream } = await require('../observers/recorder.cjs')(tools);
  const seen = {};
  for (const { title, file, options } of input.clients) {
    const { stream, whole, textOf } = await connect(file, options);
    const inNode = (body) => record(() => withNode('ask', body), { tokens: true });
    seen[title] = {
      whole: await inNode(async () => void (await whole('fine'))),
      streamed: await inNode(async () => void (await read(stream('fine')))),
      refused: await inNode(() => whole('refuse')),
      // `ai` reads on after a `break`, so its outcome comes later: see vercel-ai.test.ts.
      left: file !== 'vercel-ai' && (await inNode(async () => void (await read(stream('unfinished'), textOf)))),
    };
    // Some clients keep the connection of a stream that was left, which would hold the process.
    if (seen[title].left) await release('unfinished');
  }

  const { stream, whole } = await connect('openai');
  const { port, request } = await connect('registry');
  for (const model of ['silent', 'tooled', ...input.failing]) seen[model] = await record(() => whole(model));
  seen.truncated = await record(() => read(stream('truncate')));
  const controller = new AbortController();
  seen.aborted = await record(() => read(stream('hang', controller.signal), () => controller.abort()));
  seen.retried = await record(async () =>
    (await connect('openai', { settings: { maxRetries: 1 } })).whole('limit-once'),
  );
  seen.fallback = await record(() => port('down', 'fine').generateText(request));
  seen.streamedFallback = await record(() => read(port('down', 'fine').streamText(request)));
  seen.wrapped = await record(async () => read(observeStream(await stream('fine'), { format: 'openai-chat' })), {
    tokens: true,
  });
  seen.unscoped = await record(() => Promise.all([whole('fine'), whole('fine')]));
  return seen;
}

let seen;
beforeAll(async () => {
  const input = { clients: CLIENTS, failing: Object.keys(STATUSES).map((status) => `status-${status}`) };
  seen = (await runApp(app, { scripts, input })).result;
});

describe.each(CLIENTS)('$title', ({ title, provider, file }) => {
  const outcome = { provider, model: 'fine', finish_reason: 'stop', usage: { prompt_tokens: 7, completion_tokens: 5 } };

  test('a whole response gives one completion, before its caller goes on', () => {
    expect(outline(seen[title].whole)).toEqual(['started ask', 'llm.completion ask', 'completed ask']);
    expect(completions(seen[title].whole)).toMatchObject([{ ...outcome, stream_stats: null }]);
  });

  test('a stream gives each token once, then one completion with its figures', () => {
    const { streamed } = seen[title];
    expect(outline(streamed)).toEqual([
      'started ask',
      ...Array(5).fill('llm.token ask'),
      'llm.completion ask',
      'completed ask',
    ]);
    expect(completions(streamed)).toMatchObject([
      {
        provider,
        finish_reason: 'stop',
        call_id: tokens(streamed)[0].call_id,
        stream_stats: { termination: 'complete', ttft_ms: expect.any(Number) },
      },
    ]);
  });

  test('a refusal gives one failure, without the provider’s text', () => {
    const { refused } = seen[title];
    expect(outline(refused)).toEqual(['started ask', 'llm.failed ask', 'completed ask']);
    expect(failures(refused)).toMatchObject([{ error_category: 'provider_invalid_request', error_message: null }]);
    expect(nodeEnds(refused)).toMatchObject([{ error_category: 'provider_invalid_request' }]);
    expect(JSON.stringify(refused)).not.toContain(CANARY);
  });

  if (file === 'vercel-ai') return;
  test('a stream that is left gives one failure, marked as cancelled', () => {
    expect(completions(seen[title].left)).toEqual([]);
    expect(failures(seen[title].left)).toMatchObject([
      { cancelled: true, error_category: 'cancelled', end_reason: 'consumer_closed' },
    ]);
  });
});

test.each(Object.entries(STATUSES))('status %s is %s', (status, error_category) => {
  expect(seen[`status-${status}`].events).toMatchObject([{ error_category, status_code: Number(status) }]);
});

test('a cut body and an abort, which the client both swallows, are failures', () => {
  expect(seen.truncated.events).toMatchObject([{ error_category: 'provider_invalid_response', cancelled: false }]);
  expect(seen.aborted.events).toMatchObject([{ end_reason: 'signal', cancelled: true }]);
});

test('what is unknown is null', () => {
  expect(seen.silent.events).toMatchObject([{ usage: null, cost: null, correlation_id: null }]);
});

test('a tool call is a finish reason', () => {
  expect(seen.tooled.events).toMatchObject([{ finish_reason: 'tool_calls' }]);
});

test('a client’s own retry is one call', () => {
  expect(outline(seen.retried)).toEqual(['llm.completion']);
});

test.each(['fallback', 'streamedFallback'])('%s: two calls of one invocation', (name) => {
  const [failed, served] = seen[name].events;
  expect(seen[name].events).toMatchObject([
    { type: 'llm.failed', model: 'down' },
    { type: 'llm.completion', model: 'fine', invocation_id: failed.invocation_id },
  ]);
  expect(served.call_id).not.toBe(failed.call_id);
});

test('a patched client under observeStream counts once', () => {
  expect(outline(seen.wrapped)).toEqual([...Array(5).fill('llm.token'), 'llm.completion']);
});

test('a call outside any scope is an invocation of its own', () => {
  const [first, second] = seen.unscoped.events;
  expect(first).toMatchObject({ invocation_id: expect.any(String), node_name: '', namespace: [], attempt_index: 0 });
  expect(second.invocation_id).not.toBe(first.invocation_id);
});
