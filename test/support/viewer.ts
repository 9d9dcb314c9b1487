// Runs `streamscope view` on a port of its own, and talks to it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { ROOT } from './run-app.ts';

export const CLI = join(ROOT, 'dist/cli.js');
const EPOCH_MS = 1_800_000_000_000;

async function until(find) {
  for (;;) {
    const found = await find();
    if (found) return found;
    await sleep(20);
  }
}

/** `launch` is what `program` is given. It must print the viewer's address. */
export async function startViewer(command = [], { env, cwd = ROOT, launch, program = process.execPath } = {}) {
  const args = launch ?? [CLI, 'view', '--port', '0', ...(command.length > 0 ? ['--', ...command] : [])];
  const child = spawn(program, args, { cwd, env: { PATH: process.env.PATH, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (data) => (output[name] += data));
  let hasClosed = false;
  const exit = once(child, 'close').then(([code, signal]) => ((hasClosed = true), code ?? signal));
  const said = (pattern) =>
    until(() => {
      const match = pattern.exec(output.stdout + output.stderr);
      if (!match && hasClosed) throw new Error(`the viewer ended without saying ${pattern}:\n${output.stderr}`);
      return match;
    });
  const [, url] = await said(/the page is at (\S+)\s/);

  // Not `fetch`, which will not send a Host of our choosing.
  async function ask(path, { body, ...options } = {}) {
    const sent = request(url + path, { method: body === undefined ? 'GET' : 'POST', ...options }).end(body);
    const [response] = await once(sent, 'response');
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  }
  const api = async (path) => JSON.parse((await ask(`/api${path}`)).body);
  const rows = async () => (await api('/rows')).traces.flatMap((trace) => trace.rows);
  return {
    child,
    url,
    output,
    exit,
    said,
    ask,
    api,
    rows,
    rowOf: (isWanted) => until(async () => (await rows()).find(isWanted)),
    send: (spans) =>
      ask('/v1/traces', { headers: { 'content-type': 'application/json' }, body: JSON.stringify(exportOf(spans)) }),
    stop: (signal = 'SIGINT') => (child.kill(signal), exit),
  };
}

/** The command that runs `app` as `runApp` does, against the servers of `startServers`. */
export function commandFor(app, { url, controlUrl }, input) {
  return [
    process.execPath,
    join(ROOT, 'test/support/app.mjs'),
    String(app),
    JSON.stringify({ url, controlUrl, input }),
  ];
}

export const traceIdOf = (number) => number.toString(16).padStart(32, '0');
export const spanIdOf = (number) => number.toString(16).padStart(16, '0');
export const pathOf = (trace, span) => `/traces/${traceIdOf(trace)}/${spanIdOf(span)}`;

/** OTLP/JSON for spans of the form `{ trace, id, parent, name, kind, from, to, failed, attributes, events }`, timed in ms. */
export function exportOf(spans) {
  const nanos = (ms) => String(BigInt(EPOCH_MS) * 1_000_000n + BigInt(Math.round(ms * 1e6)));
  const valueOf = (value) =>
    Array.isArray(value)
      ? { arrayValue: { values: value.map(valueOf) } }
      : { [{ string: 'stringValue', number: 'doubleValue', boolean: 'boolValue' }[typeof value]]: value };
  const pairs = (attributes = {}) => Object.entries(attributes).map(([key, value]) => ({ key, value: valueOf(value) }));
  const encoded = spans.map(
    ({ trace = 1, id = 1, parent, name, kind = 1, from = 0, to, failed, attributes, events = [] }) => ({
      traceId: traceIdOf(trace),
      spanId: spanIdOf(id),
      parentSpanId: parent && spanIdOf(parent),
      name,
      kind,
      startTimeUnixNano: nanos(from),
      endTimeUnixNano: nanos(to ?? from + 100),
      status: { code: failed ? 2 : 0 },
      attributes: pairs(attributes),
      events: events.map((event) => ({
        name: event.name,
        timeUnixNano: nanos(event.at),
        attributes: pairs(event.attributes),
      })),
    }),
  );
  return { resourceSpans: [{ scopeSpans: [{ spans: encoded }] }] };
}

/** A call's span. Its `stream` figures are named without their prefix. */
export function callSpan({ model = 'model', stream = {}, attributes, ...rest } = {}) {
  const figures = Object.entries(stream).map(([name, value]) => [`gen_ai.stream.${name}`, value]);
  const identity = { 'gen_ai.operation.name': 'chat', 'gen_ai.request.model': model };
  return {
    name: `chat ${model}`,
    kind: 3,
    attributes: { ...identity, ...Object.fromEntries(figures), ...attributes },
    ...rest,
  };
}
