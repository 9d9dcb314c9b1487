// `asResponse()` gives the app the bytes, so the socket takes over from the patched client.
import { beforeAll, describe, expect, test } from 'vitest';
import { outcomes, runUnnoticed, STREAMED, WHOLE } from './support.ts';

async function app({ connect, read, release, requested, input }) {
  const { stream, whole } = await connect(...input);
  const seen = [];
  for (const [kind, create] of Object.entries({ stream, whole })) {
    seen.push(await (await create(`${kind}-early`).asResponse()).text());
    const late = create(`${kind}-late`);
    // The provider answers at once, so the body has come by the end of another round trip.
    await late.responsePromise;
    await requested(`${kind}-late`);
    seen.push(await (await late.asResponse()).text());
    const { data } = await create(`${kind}-both`).withResponse();
    seen.push(kind === 'stream' ? await read(data) : data);
    // The app looks at the headers, and then has the client parse the body after all.
    const peeked = create(`${kind}-peeked`);
    seen.push((await peeked.asResponse()).status, kind === 'stream' ? await read(peeked) : await peeked);
  }
  const gated = await stream('gated').asResponse();
  await release('gated');
  seen.push(await gated.text(), await (await stream('truncate').asResponse()).text());
  const controller = new AbortController();
  await read((await stream('hang', controller.signal).asResponse()).body, () => (controller.abort(), true));
  return seen;
}

describe.each([
  ['openai 7', ['openai']],
  ['openai 4.0', ['openai', { module: 'openai-v4' }]],
  ['anthropic', ['anthropic']],
])('%s', (_, input) => {
  let run;

  beforeAll(async () => {
    run = await runUnnoticed(app, { scripts: { gated: { gated: true } }, input });
  });

  test.each(['stream-early', 'stream-late', 'stream-both', 'stream-peeked', 'gated'])('%s has its figures', (model) => {
    expect(outcomes(run, model)).toEqual(STREAMED);
    expect(run.callsTo(model)[0].attributes).toMatchObject({
      'gen_ai.stream.response_char_count': 60,
      'gen_ai.stream.ttft_ms': expect.any(Number),
    });
  });

  test.each(['whole-early', 'whole-late', 'whole-both', 'whole-peeked'])('%s has its usage', (model) => {
    expect(outcomes(run, model)).toEqual(WHOLE);
  });

  test('a stream that is cut or aborted is no finish', () => {
    expect([outcomes(run, 'truncate'), outcomes(run, 'hang')]).toEqual([['truncated truncated'], ['signal cancelled']]);
    expect(run.spans).toHaveLength(11);
  });
});
