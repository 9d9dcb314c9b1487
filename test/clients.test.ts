// What each client offers beyond a plain call. endings.test.ts covers the plain ones.
import { beforeAll, describe, expect, test } from 'vitest';
import { parseByContract } from './support/contract.ts';
import { runApp } from './support/run-app.ts';
import { CANARY } from './support/wires/sse.ts';

const reasonsOf = (spans) => spans.map(({ attributes }) => attributes['gen_ai.stream.end_reason']);
const outputsOf = (spans) => spans.map(({ attributes }) => attributes['gen_ai.usage.output_tokens']);
const withAndWithout = (app, options) => Promise.all([runApp(app, options), runApp(app, { ...options, preload: [] })]);

describe.each([
  ['openai', 'openai-v6'],
  ['openai', 'openai'],
  ['anthropic', 'anthropic-oldest'],
  ['anthropic', '@anthropic-ai/sdk'],
])('%s from %s', (file, module) => {
  let run;
  let control;

  beforeAll(async () => {
    [run, control] = await withAndWithout(
      async ({ connect, read, input, messages, sleep, nextTurn, requested, require }) => {
        const { client, stream, whole, textOf } = await connect(input.file, {
          module: input.module,
          settings: { maxRetries: 1 },
        });
        const resource = client.chat?.completions ?? client.messages;
        const helper = (model, options) => resource.stream({ model, messages, max_tokens: 9 }, options);
        const shapeOf = (value) => [
          value.constructor.name,
          Object.keys(value).filter((key) => !/^(parsedPromise|iterator)$/.test(key)),
        ];
        const seen = {};

        const promise = stream('shapes');
        const opened = await promise;
        const iterator = opened[Symbol.asyncIterator]();
        seen.shapes = [
          shapeOf(promise),
          shapeOf(opened),
          require('node:util').inspect(iterator),
          resource.create.name,
          opened === (await promise),
        ];
        await iterator.next();
        seen.second = (await read(opened)).error;
        await read(iterator);

        seen.tee = await Promise.all((await stream('tee')).tee().map(async (half) => (await read(half)).chunks.length));
        seen.web = (await read((await stream('web')).toReadableStream())).chunks.length;
        seen.withResponse = (await read((await stream('with-response').withResponse()).data)).chunks.length;
        seen.raw = (await (await stream('raw').asResponse()).text()).length;
        seen.retried = (await read(stream('limit-once'))).chunks.length;
        seen.helper = (await read(helper('helper'))).chunks.length;
        await read(
          helper('helper-left').on('abort', () => {}),
          (chunk) => textOf(chunk),
        );
        const user = new AbortController();
        seen.helperAborted = (
          await read(helper('helper-aborted', { signal: user.signal }), (chunk) => void (textOf(chunk) && user.abort()))
        ).error;
        const controlled = await stream('controller');
        let texts = 0;
        await read(
          controlled,
          (chunk) => void (textOf(chunk) && ++texts === 3 && setImmediate(() => controlled.controller.abort())),
        );
        await read(stream('left-at-finish'), (chunk) => chunk.choices?.[0]?.finish_reason ?? chunk.delta?.stop_reason);
        await stream('unread');
        void whole('unawaited');
        await requested('unawaited');

        let headersCame;
        const headers = new Promise((resolve) => (headersCame = resolve));
        const settings = { fetch: (...request) => fetch(...request).finally(headersCame) };
        const early = (await connect(input.file, { module: input.module, settings })).whole('awaited-late');
        await headers.then(() => nextTurn());
        await whole('awaited-first');
        // The response lies waiting for at least this long.
        await sleep(300);
        await early;
        const unhandled = new Promise((resolve) =>
          process.once('unhandledRejection', (error) => resolve(error.constructor.name)),
        );
        void whole('refuse');
        seen.unhandled = await unhandled;
        return seen;
      },
      {
        input: { file, module },
        scripts: Object.fromEntries(
          ['helper-left', 'helper-aborted', 'controller'].map((name) => [name, { fault: 'hang' }]),
        ),
      },
    );
  });

  test('the app and the provider see the same as without the preload', () => {
    expect(run.result).toEqual(control.result);
    expect(run.requests).toEqual(control.requests);
    expect(run.spans).toEqual(run.calls);
  });

  test.each([
    ['shapes', 'finished'],
    ['tee', 'finished'],
    ['web', 'finished'],
    ['with-response', 'finished'],
    ['helper', 'finished'],
    ['left-at-finish', 'finished'],
    ['helper-left', 'consumer_closed'],
    ['helper-aborted', 'signal'],
    ['controller', 'signal'],
    ['unread', 'abandoned'],
  ])('%s gives one span that ends as %s', (model, reason) => {
    expect(reasonsOf(run.callsTo(model))).toEqual([reason]);
  });

  test('a helper reads ahead, so it gives no figures for its consumer', () => {
    expect(run.callsTo('helper')[0].attributes).not.toHaveProperty(['gen_ai.stream.consumer_hold_ms']);
    expect(run.callsTo('tee')[0].attributes).toHaveProperty(['gen_ai.stream.consumer_hold_ms']);
  });

  test("a raw response is measured at the socket, with every figure but the consumer's", () => {
    const [{ failed, attributes }] = run.callsTo('raw');
    expect([failed, attributes['gen_ai.usage.output_tokens']]).toEqual([false, 5]);
    expect(attributes).toHaveProperty(['gen_ai.stream.ttft_ms']);
    expect(attributes).not.toHaveProperty(['gen_ai.stream.consumer_hold_ms']);
    expect(run.sum('gen_ai.stream.active')).toBe(0);
  });

  test("the client's own retry stays in one span", () => {
    expect(run.callsTo('limit-once')).toMatchObject([
      {
        failed: false,
        events: [{ name: 'gen_ai.retry', attributes: { 'http.response.status_code': 429 } }],
        attributes: { 'http.request.resend_count': 1, 'gen_ai.stream.retry_ms': expect.any(Number) },
      },
    ]);
    expect(run.sum('gen_ai.client.retries', { 'http.response.status_code': 429 })).toBe(1);
  });

  test('a call that nobody awaits is recorded, and a late await is not counted as latency', () => {
    expect([...run.callsTo('refuse'), ...run.callsTo('unawaited')]).toMatchObject([
      { failed: true },
      { failed: false },
    ]);
    const [{ end }] = run.callsTo('awaited-late');
    expect(run.callsTo('refuse')[0].start - end).toBeGreaterThan(100);
  });
});

describe('openai', () => {
  let run;

  beforeAll(async () => {
    run = await runApp(
      async ({ load, connect, read, messages, url }) => {
        const { addSink, createCollectingSink } = await load('streamscope');
        const { OpenAI, AzureOpenAI } = await load('openai');
        const { client, stream } = await connect('openai');
        const sink = createCollectingSink();
        const stop = addSink(sink);
        await read(stream('events'));
        stop();

        const response_format = { type: 'json_schema', json_schema: { name: 'city', schema: {} } };
        const parsed = await client.chat.completions.parse({
          model: 'parse',
          messages,
          response_format,
          temperature: 0,
          max_tokens: 9,
          seed: 4,
        });
        await client.chat.completions.parse({ model: 'parse-fails', messages, response_format }).catch(() => {});
        await client.responses.parse({ model: 'responses-parse', input: 'hi' });
        await client.responses.stream({ model: 'responses-helper', input: 'hi' }).finalResponse();
        const tools = [{ type: 'function', function: { name: 'weather', function: () => 'rain', parameters: {} } }];
        await client.chat.completions.runTools({ model: 'tools', messages, tools }).finalContent();
        await client.chat.completions
          .runTools({ model: 'tools-streamed', messages, tools, stream: true })
          .finalContent();
        const { data } = await client.embeddings.create({ model: 'embed', input: 'hi' });
        await new AzureOpenAI({ apiKey: 'k', apiVersion: '2025-01-01', endpoint: url }).chat.completions.create({
          model: 'azure',
          messages,
        });

        // The requests go to the loopback provider, whatever host the client believes in.
        const fetchLocally = (target, init) => fetch(url + new URL(target).pathname, init);
        for (const host of [
          'api.groq.com',
          'api.deepseek.com',
          'api.x.ai',
          'openrouter.ai',
          'api.mistral.ai',
          'notx.ai',
        ]) {
          await new OpenAI({ apiKey: 'k', baseURL: `https://${host}/v1`, fetch: fetchLocally }).chat.completions.create(
            { model: 'compatible', messages },
          );
        }
        return { events: sink.events, parsed: parsed.choices[0].message.parsed, vector: data[0].embedding };
      },
      {
        scripts: {
          parse: { texts: ['{"city":"Oslo"}'] },
          tools: [{ tool: true }, {}],
          'tools-streamed': [{ tool: true }, {}],
        },
      },
    );
  });

  test('a direct call emits the lifecycle without a task type', () => {
    const { events } = run.result;
    expect(events.map((event) => parseByContract(event, { isDirect: true }))).toEqual(events);
    expect(events[0].data).toEqual({ method: 'chat.completions.create', provider_chain: ['openai'] });
    expect(events[2].data.stream_stats.chunk_count).toBe(8);
  });

  test('helpers give one span per request', () => {
    expect(run.result).toMatchObject({ parsed: { city: 'Oslo' }, vector: [1] });
    for (const model of ['parse', 'parse-fails', 'responses-parse', 'responses-helper'])
      expect(outputsOf(run.callsTo(model))).toEqual([5]);
    for (const model of ['tools', 'tools-streamed']) {
      expect(run.callsTo(model).map(({ attributes }) => attributes['gen_ai.response.finish_reasons'])).toEqual([
        ['tool_calls'],
        ['stop'],
      ]);
    }
    expect(run.calls.filter(({ failed }) => failed)).toEqual([]);
  });

  test('request parameters and embeddings follow the conventions', () => {
    expect(run.callsTo('parse')[0].attributes).toMatchObject({
      'gen_ai.request.temperature': 0,
      'gen_ai.request.max_tokens': 9,
      'gen_ai.request.seed': 4,
      'gen_ai.output.type': 'json',
    });
    expect(run.callsTo('embed')).toMatchObject([
      { name: 'embeddings embed', attributes: { 'gen_ai.usage.input_tokens': 7 } },
    ]);
    expect(outputsOf(run.callsTo('embed'))).toEqual([undefined]);
  });

  test('the real provider is named', () => {
    const providers = [...run.callsTo('azure'), ...run.callsTo('compatible')].map(
      ({ attributes }) => attributes['gen_ai.provider.name'],
    );
    expect(providers).toEqual(['azure.ai.openai', 'groq', 'deepseek', 'x_ai', 'openrouter', 'mistral_ai', 'openai']);
  });
});

describe('an odd OpenAI-compatible answer', () => {
  let run;

  beforeAll(async () => {
    run = await runApp(
      async ({ connect, read, messages, sleep }) => {
        const ask = async (model, body, request) => {
          const { client } = await connect('openai', { settings: { fetch: async () => new Response(body) } });
          return client.chat.completions.create({ model, messages, ...request });
        };
        // Each pull waits too long to count as answered at once, so no pause can make the reader look late.
        async function* frames(...list) {
          for (const frame of list) yield await sleep(20, Buffer.from(`data: ${JSON.stringify(frame)}\n\n`));
        }
        const text = (index, content, finish_reason) => ({ choices: [{ index, delta: { content }, finish_reason }] });
        const twice = { stream: true, n: 2 };
        await read(
          ask(
            'two',
            frames(text(0, 'to bob'), text(1, ' or '), text(0, '@example.com', 'stop'), text(1, 'x', 'stop')),
            twice,
          ),
        );
        await read(ask('one-of-two', frames(text(0, 'a', 'stop')), twice));
        await read(ask('second-cut', frames(text(0, 'a', 'stop'), text(1, 'b')), twice));
        await ask('login-page', '<html></html>');
      },
      { env: { STREAMSCOPE_CONTENT: 'redacted', STREAMSCOPE_RESPONSE_PREVIEW_MAX_CHARS: '99' } },
    );
  });

  test('with several choices previews the first alone, so the redactor sees it whole', () => {
    expect(run.callsTo('two')[0].attributes['gen_ai.stream.response_preview']).toBe('to [redacted]');
  });

  test('has finished if each choice that came has', () => {
    expect(reasonsOf(['two', 'one-of-two', 'second-cut'].flatMap(run.callsTo))).toEqual([
      'finished',
      'finished',
      'truncated',
    ]);
  });

  test('that is no response at all is a failure', () => {
    expect(run.callsTo('login-page')).toMatchObject([
      { failed: true, attributes: { 'error.type': 'invalid_response' } },
    ]);
  });
});

test("Anthropic's own tracing stays off under our SDK, for the calls that we do not patch too", async () => {
  const run = await runApp(async ({ connect, messages }) => {
    const { client } = await connect('anthropic');
    await client.messages.countTokens({ model: 'refuse', messages }).catch(() => {});
    await client.beta.messages.stream({ model: 'beta-helper', messages, max_tokens: 9 }).finalMessage();
    return process.env.ANTHROPIC_OPEN_TELEMETRY ?? null;
  });
  expect(run.spans.map(({ name }) => name)).toEqual(['chat beta-helper']);
  expect([run.result, ...run.requests.map(({ traceparent }) => traceparent)]).toEqual([null, undefined, undefined]);
});

describe('gemini', () => {
  let run;
  let control;

  beforeAll(async () => {
    [run, control] = await withAndWithout(
      async ({ load, connect, read, CANARY: secret }) => {
        const { trace } = await load('@opentelemetry/api');
        const { client } = await connect('gemini');
        const tool = {
          tool: async () => ({ functionDeclarations: [{ name: 'weather' }] }),
          callTool: async () => [{ functionResponse: { name: 'weather', response: { sky: secret } } }],
        };
        const chat = client.chats.create({ model: 'chat' });
        await chat.sendMessage({ message: 'one' });
        await read(chat.sendMessageStream({ message: 'two' }));
        await client.models.generateContent({ model: 'tools', contents: 'hi', config: { tools: [tool] } });
        const [request, stream] = trace
          .getTracer('app')
          .startActiveSpan('request', (span) => [
            span,
            client.models.generateContentStream({ model: 'tools-streamed', contents: 'hi', config: { tools: [tool] } }),
          ]);
        const { chunks } = await read(stream);
        request.end();
        await read(client.models.generateContentStream({ model: 'thinking', contents: 'hi' }));
        await read(
          (await connect('gemini', { settings: { retryOptions: { attempts: 2, initialDelay: 0.001 } } })).stream(
            'limit-once',
          ),
        );
        const { error } = await read((await connect('gemini', { settings: { timeout: 50 } })).stream('silence'));
        return { history: chat.getHistory().length, chunks: chunks.length, error };
      },
      { scripts: { tools: [{ tool: true }, {}], 'tools-streamed': [{ tool: true }, {}], thinking: { think: 'hmm' } } },
    );
  });

  test('chats and automatic function calling give one span per request, under the span of the call', () => {
    expect(run.result).toEqual(control.result);
    for (const model of ['chat', 'tools', 'tools-streamed']) expect(outputsOf(run.callsTo(model))).toEqual([5, 5]);
    const { id } = run.spans.find(({ name }) => name === 'request');
    expect(run.callsTo('tools-streamed').map(({ parentId }) => parentId)).toEqual([id, id]);
    expect(JSON.stringify(run.exports)).not.toContain(CANARY);
  });

  test('a thought is output but not text', () => {
    const [{ name, attributes }] = run.callsTo('thinking');
    expect(name).toBe('generate_content thinking');
    expect(attributes['gen_ai.stream.ttft_ms']).toBeLessThan(attributes['gen_ai.stream.time_to_first_text_ms']);
    expect(attributes['gen_ai.stream.response_char_count']).toBe(5 * (CANARY.length + 1));
  });

  test("the client's own retry is counted, and its own timeout is no cancellation", () => {
    expect(run.callsTo('limit-once')).toMatchObject([
      { failed: false, attributes: { 'http.request.resend_count': 1 } },
    ]);
    expect(reasonsOf(run.callsTo('silence'))).toEqual(['transport_error']);
  });
});
