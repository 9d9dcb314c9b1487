// The ways in which an app can use `node:http` itself.
import { beforeAll, expect, test } from 'vitest';
import { outcomes, runUnnoticed } from './support.ts';

const OUTCOMES = {
  'timeout-early': 'transport_error timeout',
  'timeout-midway': 'transport_error timeout',
  'timeout-ignored': 'consumer_closed cancelled',
  'timeout-signal': 'transport_error timeout',
  'timeout-axios': 'transport_error timeout',
  'destroy-early': 'signal cancelled',
  'destroy-request': 'consumer_closed cancelled',
  'destroy-response': 'consumer_closed cancelled',
  'pipeline-closed': 'consumer_closed cancelled',
  signal: 'signal cancelled',
  piped: 'finished 5',
  'reused-buffer': 'finished 5',
  'headers-first': 'finished 5',
  'raw-headers': 'finished 5',
  gzipped: 'finished 5',
  'as-text': 'finished 5',
  'no-listener': 'abandoned cancelled',
  unread: 'finished 5',
};
const scriptOf = (name) =>
  /early|axios/.test(name)
    ? { fault: 'silence' }
    : /^(finished|abandoned)/.test(OUTCOMES[name])
      ? {}
      : { fault: 'hang' };
let run;

async function app({ require, connect, read, requested, until, nextTurn, withManualTimeout, url, messages }) {
  const http = require('node:http');
  const { once } = require('node:events');
  const { PassThrough, Readable, pipeline } = require('node:stream');
  const seen = {};
  /** Notes the events that the app gets, until the request closes. */
  async function send(model, use, options) {
    const events = (seen[model] = []);
    const request = http.request(`${url}/v1/chat/completions`, { method: 'POST', ...options });
    request.on('error', ({ code }) => events.push(code));
    const closed = new Promise((resolve) => request.on('close', resolve));
    await use(request, JSON.stringify({ model, messages, stream: true }));
    await closed;
  }
  const responseTo = async (request) => (await once(request, 'response'))[0].on('error', () => {});
  const midway = (act) => async (request, body) => {
    const response = await responseTo(request.end(body));
    await once(response, 'data');
    await act(request, response);
  };
  const early = (act) => (request, body) => (
    request.end(body),
    requested(JSON.parse(body).model).then(() => act(request))
  );
  const drain = async (request) => (await responseTo(request)).resume();
  const timeOut = (request) => request.setTimeout(1, () => request.destroy());

  await send('timeout-early', early(timeOut));
  await send('timeout-midway', midway(timeOut));
  // Node's own agent emits this event after five quiet seconds, whether or not the app wants a timeout.
  await send(
    'timeout-ignored',
    midway(async (request, response) => {
      await once(request.setTimeout(1), 'timeout');
      await nextTurn().then(nextTurn);
      response.destroy();
    }),
  );
  for (const [model, reason] of [['timeout-signal', new DOMException('late', 'TimeoutError')], ['signal']]) {
    const controller = new AbortController();
    await send(
      model,
      midway(() => controller.abort(reason)),
      { signal: controller.signal },
    );
  }
  await send(
    'destroy-early',
    early((request) => request.destroy()),
  );
  await send(
    'destroy-request',
    midway((request) => request.destroy()),
  );
  await send(
    'destroy-response',
    midway((_, response) => response.destroy()),
  );
  await send(
    'pipeline-closed',
    midway((_, response) => pipeline(response, new PassThrough(), () => {}).destroy()),
  );
  await send('piped', (request, body) => drain(Readable.from(body.match(/.{1,9}/g)).pipe(request)));
  await send('reused-buffer', async (request, body) => {
    const buffer = Buffer.alloc(16);
    const answered = drain(request);
    for (const part of body.match(/.{1,16}/g))
      await new Promise((resolve) => request.write(buffer.subarray(0, buffer.write(part)), resolve));
    request.end();
    await answered;
  });
  await send('headers-first', async (request, body) => {
    request.flushHeaders();
    await once(request, 'socket');
    await drain(request.end(Buffer.from(body).toString('hex'), 'hex'));
  });
  await send('raw-headers', (request, body) => drain(request.end(body)), { headers: ['Host', new URL(url).host] });
  await send('gzipped', (request, body) => drain(request.end(require('node:zlib').gzipSync(body))), {
    headers: { 'content-encoding': 'gzip' },
  });
  await send('as-text', async (request, body) => (await responseTo(request.end(body))).setEncoding('utf8').resume());
  await send('no-listener', (request, body) => request.end(body));
  await send('unread', async (request, body) => {
    const response = await responseTo(request.end(body));
    await until(() => response.complete);
    seen.unread.push(response.readableFlowing, response.readableLength);
    response.destroy();
  });

  seen.axios = await withManualTimeout(async (timeout, expire) => {
    const { stream } = await connect('http', { transport: 'axios', module: 'axios', settings: { timeout } });
    void requested('timeout-axios').then(expire);
    return read(stream('timeout-axios'));
  });
  return seen;
}

beforeAll(async () => {
  run = await runUnnoticed(app, {
    scripts: Object.fromEntries(Object.keys(OUTCOMES).map((name) => [name, scriptOf(name)])),
  });
});

test.each(Object.entries(OUTCOMES))('%s ends as %s', (model, outcome) => {
  expect(outcomes(run, model)).toEqual([outcome]);
  expect(run.callsTo(model)[0].attributes['server.port']).toBe(Number(new URL(run.url).port));
});
