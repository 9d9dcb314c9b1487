import { beforeAll, expect, test } from 'vitest';
import { outcomes, runUnnoticed, STREAMED, WHOLE } from './support.ts';

const CLIENTS = {
  fetch: ['http', {}, { redirect: 'manual' }],
  axios: ['http', { transport: 'axios', module: 'axios' }, { maxRedirects: 0 }],
  patched: ['openai', {}, { fetchOptions: { redirect: 'manual' } }],
};
let run;

function answer({ url }, response) {
  const [, status, rest] = /^\/moved-(\d+)(.*)/.exec(url) ?? [];
  return status && response.writeHead(Number(status), { location: rest }).end('{"error":{}}');
}

async function app({ connect, read, url, input }) {
  const seen = [];
  for (const [name, [file, options, staying]] of Object.entries(input)) {
    const at = (path, settings) => connect(file, { ...options, url: url + path, settings });
    seen.push(await read((await at('/moved-307')).stream(`${name}-stream`)));
    seen.push(await (await at('/moved-308/moved-307')).whole(`${name}-twice`));
    seen.push(await read((await at('/moved-307', staying)).stream(`${name}-stays`)));
  }
  return seen;
}

beforeAll(async () => {
  run = await runUnnoticed(app, { answer, input: CLIENTS });
});

test.each(Object.keys(CLIENTS))('a redirect that %s follows is one call, and no retry', (name) => {
  expect([outcomes(run, `${name}-stream`), outcomes(run, `${name}-twice`)]).toEqual([STREAMED, WHOLE]);
  const [{ events, attributes }] = run.callsTo(`${name}-stream`);
  expect([events, attributes['http.request.resend_count']]).toEqual([[], undefined]);
  expect(run.points('gen_ai.client.retries')).toEqual([]);
});

test.each(Object.keys(CLIENTS))('a redirect that %s does not follow is one failed call', (name) => {
  expect(run.callsTo(`${name}-stays`)).toMatchObject([
    { attributes: { 'gen_ai.stream.end_reason': 'provider_error' } },
  ]);
  expect(run.spans).toHaveLength(9);
});
