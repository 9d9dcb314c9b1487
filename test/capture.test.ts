// What the capture policy lets out: previews, chunk events and messages.
import { beforeAll, describe, expect, test } from 'vitest';
import { parseByContract } from './support/contract.ts';
import { runApp } from './support/run-app.ts';
import { CANARY, TOOL_ARGUMENTS } from './support/wires/sse.ts';

const chunkEventsOf = (span) => span.events.filter(({ name }) => name === 'gen_ai.stream.chunk');
const jsonOf = (span, name) => JSON.parse(span.attributes[`gen_ai.${name}`]);
const SPLIT_SECRETS = ['mail ann@exam', 'ple.org, key sk-abcd', 'efgh12345678, card 4111 1111 ', '1111 1111.'];

describe('previews and chunk events', () => {
  const FULL = { content: 'full', responsePreviewMaxChars: 4, streamChunkCapture: 'full' };
  const REDACTED = { ...FULL, content: 'redacted', responsePreviewMaxChars: 200 };
  const SCENARIOS = {
    strict: { options: {} },
    permissive: { preset: 'PERMISSIVE_CAPTURE_POLICY' },
    lengthAlone: { options: { responsePreviewMaxChars: 4, streamChunkCapture: 'full' } },
    contentAlone: { options: { content: 'full' } },
    full: { options: FULL },
    offSpans: { options: { ...FULL, emitStreamChunkEvents: false } },
    widened: {
      options: {},
      capturePolicy: { content: 'full', responsePreviewMaxChars: 99, stream_chunk_capture: 'full' },
    },
    tightened: { options: FULL, capturePolicy: { content: 'metadata_only', stream_chunk_capture: 'off' } },
    secrets: { options: REDACTED },
    partials: { options: REDACTED, method: 'streamStructured' },
    ownRedactor: { options: REDACTED, redactor: 'upper' },
    brokenRedactor: { options: REDACTED, redactor: 'broken' },
    long: { options: { streamChunkCapture: 'full' } },
  };
  const scripts = {
    ...Object.fromEntries(Object.keys(SCENARIOS).map((name) => [name, { texts: ['ab', 'c😀', 'd'] }])),
    secrets: { texts: SPLIT_SECRETS },
    partials: { texts: ['{"to":"ann@exam', 'ple.org"}'] },
    long: { texts: Array(10_003).fill('x') },
  };
  let run;
  const outcome = (name) => {
    const events = run.result[name];
    const operation = run.operations.find(({ id }) => id === run.callsTo(name)[0].parentId);
    const chunks = events.filter(({ event_type }) => event_type === 'llm.stream.chunk');
    return { events, operation, chunks: chunks.map(({ data }) => data), preview: events.at(-2).data.response_preview };
  };

  beforeAll(async () => {
    run = await runApp(
      async ({ load, connect, read, input }) => {
        const streamscope = await load('streamscope');
        const { z } = await load('zod');
        const sink = streamscope.createCollectingSink();
        streamscope.addSink(sink);
        const redactors = { upper: (text) => text.toUpperCase(), broken: (text) => JSON.parse(text) };
        const result = {};
        for (const [
          name,
          { options, preset = 'STRICT_CAPTURE_POLICY', capturePolicy, method = 'streamText', redactor },
        ] of Object.entries(input)) {
          streamscope.start({
            capturePolicy: streamscope[preset],
            emitStreamChunkEvents: true,
            redactor: redactors[redactor],
            ...options,
          });
          const instrumentation = capturePolicy && {
            capturePolicy,
            config: { sink: { emit() {} }, source: { library: 'app', library_version: '1' } },
          };
          const { port, request } = await connect('registry', { settings: { instrumentation } });
          await read(port(name)[method]({ ...request, schema: z.object({ to: z.string() }) }));
          result[name] = [...sink.events];
          sink.clear();
        }
        return result;
      },
      { input: SCENARIOS, scripts },
    );
  });

  test.each([
    ['strict', undefined],
    ['permissive', 'abc😀d'],
    ['lengthAlone', undefined],
    ['contentAlone', undefined],
    ['full', 'abc'],
    ['widened', undefined],
    ['tightened', undefined],
    ['secrets', 'mail [redacted], key [redacted], card [redacted].'],
    ['partials', '{"to":"[redacted]"}'],
    ['ownRedactor', 'ABC😀D'],
    ['brokenRedactor', undefined],
  ])('%s previews %j', (name, expected) => {
    const { preview, operation } = outcome(name);
    expect([preview, operation.attributes['gen_ai.stream.response_preview']]).toEqual([expected, expected]);
  });

  test('chunk events come between the attempt events, with content only under full', () => {
    const { events, chunks, operation } = outcome('full');
    expect(events.map(({ event_type }) => event_type).slice(1, -1)).toEqual([
      'llm.attempt.started',
      ...Array(3).fill('llm.stream.chunk'),
      'llm.attempt.completed',
    ]);
    expect(events.map((event) => parseByContract(event))).toEqual(events);
    expect(chunks.map((chunk) => [chunk.chunk_index, chunk.chars_in_chunk, chunk.chunk_content])).toEqual([
      [0, 2, 'ab'],
      [1, 3, 'c😀'],
      [2, 1, 'd'],
    ]);
    const prefixed = chunks.map((chunk) =>
      Object.fromEntries(Object.entries(chunk).map(([key, value]) => [`gen_ai.stream.${key}`, value])),
    );
    expect(chunkEventsOf(operation).map(({ attributes }) => attributes)).toEqual(
      prefixed.map((chunk) => ({
        ...chunk,
        'gen_ai.stream.arrived_ms': expect.toSatisfy((ms) => ms <= chunk['gen_ai.stream.time_since_start_ms']),
      })),
    );
    expect(chunkEventsOf(operation).map(({ time }) => time - operation.start)).toEqual(
      chunks.map((chunk) => expect.closeTo(chunk.time_since_start_ms, 1)),
    );
    expect(chunkEventsOf(run.callsTo('full')[0])).toEqual([]);
  });

  test.each(['lengthAlone', 'widened', 'tightened', 'secrets'])('%s gives chunk events without content', (name) => {
    const { chunks, operation } = outcome(name);
    expect(chunks.length).toBeGreaterThan(2);
    expect(chunkEventsOf(operation)).toHaveLength(chunks.length);
    expect(JSON.stringify([chunks, operation.events])).not.toContain('chunk_content');
  });

  test('chunk events are off by default, and can be kept off spans alone', () => {
    expect([outcome('strict').chunks, outcome('strict').operation.events]).toEqual([[], []]);
    expect([outcome('offSpans').chunks.length, outcome('offSpans').operation.events]).toEqual([3, []]);
  });

  test('past the cap, a span keeps the earliest chunk events and counts the rest', () => {
    const { chunks, operation } = outcome('long');
    expect(chunks).toHaveLength(10_003);
    expect(chunkEventsOf(operation).map(({ attributes }) => attributes['gen_ai.stream.chunk_index'])).toEqual([
      ...Array(10_000).keys(),
    ]);
    expect(operation.attributes['gen_ai.stream.chunk_events_dropped']).toBe(3);
  });

  test('no piece of a split secret is exported under redacted', () => {
    expect(JSON.stringify(run.exports)).not.toMatch(/ann@|ple\.org|sk-abcd|efgh1234|4111 1111/);
  });
});

describe('messages', () => {
  const CLIENTS = ['openai', 'responses', 'anthropic', 'gemini'];
  let run;

  beforeAll(async () => {
    run = await runApp(
      async ({ connect, read, input, CANARY: secret }) => {
        for (const name of input) {
          const { stream, whole } = await connect(name);
          await read(stream(`${name}-streamed`));
          await whole(`${name}-whole`);
        }
        const { client, whole } = await connect('openai');
        const send = (model, messages) => client.chat.completions.create({ model, messages, temperature: 0.5 });
        const image = 'aW1hZ2UtYnl0ZXM=';
        await send('media', [
          {
            role: 'user',
            content: [
              { type: 'text', text: 'look' },
              { type: 'image_url', image_url: { url: `data:image/png;base64,${image}` } },
            ],
          },
          {
            role: 'assistant',
            tool_calls: [
              { id: 'call-1', type: 'function', function: { name: 'weather', arguments: '{"city":"Oslo"}' } },
            ],
          },
          { role: 'tool', tool_call_id: 'call-1', content: 'rain' },
        ]);
        const source = { type: 'base64', media_type: 'image/png', data: image };
        const toolResult = { type: 'tool_result', tool_use_id: 'call-1', content: [{ type: 'image', source }] };
        await (
          await connect('anthropic')
        ).client.messages.create({
          model: 'media-result',
          max_tokens: 9,
          messages: [{ role: 'user', content: [toolResult] }],
        });
        await (
          await connect('gemini')
        ).client.models.generateContent({
          model: 'media-inline',
          contents: [{ inlineData: { mimeType: 'image/png', data: image } }],
        });
        await send('huge', [{ role: 'user', content: secret.repeat(1_000_000) }]);
        await send(
          'many',
          Array.from({ length: 500 }, (_, turn) => ({ role: 'user', content: `${turn} ${'x'.repeat(500)}` })),
        );
        await whole('refuse').catch(() => {});
      },
      {
        input: CLIENTS,
        env: { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' },
        scripts: Object.fromEntries(
          CLIENTS.flatMap((name) =>
            ['streamed', 'whole'].map((kind) => [`${name}-${kind}`, { texts: ['a', 'b'], tool: true }]),
          ),
        ),
      },
    );
  });

  test.each(CLIENTS.flatMap((name) => [`${name}-streamed`, `${name}-whole`]))(
    "%s has its messages in the conventions' form",
    (model) => {
      const [span] = run.callsTo(model);
      expect(jsonOf(span, 'input.messages')).toEqual([
        { role: 'user', parts: [{ type: 'text', content: `say ${CANARY}` }] },
      ]);
      expect(span.attributes['gen_ai.system_instructions']).toBe(
        model.startsWith('openai') ? undefined : JSON.stringify([{ type: 'text', content: CANARY }]),
      );
      expect(jsonOf(span, 'output.messages')).toEqual([
        {
          role: 'assistant',
          finish_reason: span.attributes['gen_ai.response.finish_reasons'][0],
          parts: [
            { type: 'text', content: 'ab' },
            { type: 'tool_call', id: 'call-1', name: 'weather', arguments: TOOL_ARGUMENTS },
          ],
        },
      ]);
      expect(span.attributes).not.toHaveProperty(['gen_ai.content.truncated']);
    },
  );

  test('tool turns are kept and media is left out', () => {
    expect(jsonOf(run.callsTo('media')[0], 'input.messages').flatMap(({ parts }) => parts)).toEqual([
      { type: 'text', content: 'look' },
      { type: 'omitted', original_type: 'image_url' },
      { type: 'tool_call', id: 'call-1', name: 'weather', arguments: { city: 'Oslo' } },
      { type: 'tool_call_response', id: 'call-1', response: 'rain' },
    ]);
    expect(JSON.stringify(run.exports)).not.toContain('aW1hZ2UtYnl0ZXM');
  });

  test.each(['huge', 'many'])('a %s prompt is cut and marked, and loses no other attribute', (model) => {
    const [{ attributes }] = run.callsTo(model);
    expect(attributes).toMatchObject({
      'gen_ai.content.truncated': true,
      'gen_ai.usage.output_tokens': 5,
      'gen_ai.request.temperature': 0.5,
    });
    expect(attributes['gen_ai.input.messages'].length).toBeLessThan(70_000);
    expect(JSON.parse(attributes['gen_ai.input.messages']).at(-1).parts[0].content).toMatch(
      model === 'huge' ? /…\[cut\]$/ : /^499 x+$/,
    );
  });

  test("a provider's error text is content too", () => {
    expect(run.callsTo('refuse')[0].events[0].attributes['exception.message']).toContain(`refused ${CANARY}`);
  });
});
