// One port for the page, its data and OTLP/HTTP.
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { join } from 'node:path';
import { warnOnce } from '../../support/log.ts';
import { ENTRY_PATH } from './api.ts';
import { readExport, Refusal } from './otlp/request.ts';
import { decodeSpans } from './otlp/spans.ts';
import type { TraceStore } from './store.ts';

interface Reply {
  readonly type: string;
  readonly body: string | Buffer;
}

/** Any port, since a forwarded one has another number. Other names are how DNS rebinding would read the prompts. */
const LOOPBACK_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;
const EXPORT_PATH = /^\/v1\/(traces|metrics|logs)$/;
const JSON_TYPE = 'application/json';
const SAFETY_HEADERS = {
  'content-security-policy': "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'cross-origin-resource-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

export function createViewServer(store: TraceStore): Server {
  const asset = (name: string, type: string): Reply => ({ type, body: readFileSync(join(__dirname, 'page', name)) });
  const page = asset('index.html', 'text/html; charset=utf-8');
  const assets = new Map([
    ['/', page],
    ['/main.js', asset('main.js', 'text/javascript; charset=utf-8')],
    ['/main.css', asset('main.css', 'text/css; charset=utf-8')],
    ['/icon.svg', asset('icon.svg', 'image/svg+xml')],
  ]);

  async function answer(request: IncomingMessage): Promise<Reply> {
    refuseForeign(request);
    const [path = '', query] = request.url!.split('?');
    const signal = EXPORT_PATH.exec(path)?.[1];
    if (signal) return receive(request, signal, store);
    const reply = ENTRY_PATH.test(path) ? page : (assets.get(path) ?? readStore(store, path, query));
    if (!reply) throw new Refusal(404, 'nothing is here. The page is at /, and traces go to /v1/traces');
    if (request.method !== 'GET' && request.method !== 'HEAD')
      throw new Refusal(405, 'this is the page. Traces go to /v1/traces');
    return reply;
  }

  return createServer((request, response) => {
    answer(request).then(
      (reply) => send(response, 200, reply),
      (error: Error) => refuse(request, response, error),
    );
  });
}

function refuseForeign({ headers: { host = '', origin } }: IncomingMessage): void {
  if (!LOOPBACK_HOST.test(host)) throw new Refusal(403, 'the Host must be localhost or 127.0.0.1');
  if (origin !== undefined && origin !== `http://${host}`) throw new Refusal(403, 'other sites may not use this page');
}

/** Metrics and logs are taken and dropped, so that an app's exporter has nothing to complain of. */
async function receive(request: IncomingMessage, signal: string, store: TraceStore): Promise<Reply> {
  const { body, encoding } = await readExport(request);
  if (signal === 'traces') store.add(decodeSpans(body, encoding));
  return encoding === 'json' ? json({}) : { type: 'application/x-protobuf', body: '' };
}

function readStore(store: TraceStore, path: string, query: string | undefined): Reply | undefined {
  if (path === '/api/rows') return json(store.changesSince(new URLSearchParams(query).get('since')));
  const [, traceId, spanId] = (path.startsWith('/api/') && ENTRY_PATH.exec(path.slice('/api'.length))) || [];
  return traceId && spanId ? json(store.detail(traceId, spanId) ?? null) : undefined;
}

function json(value: unknown): Reply {
  return { type: JSON_TYPE, body: JSON.stringify(value) };
}

function refuse(request: IncomingMessage, response: ServerResponse, error: Error): void {
  const status = error instanceof Refusal ? error.status : 500;
  if (request.method === 'POST' && !request.errored) warnOnce(`an export was refused: ${error.message}.`, `${status}`);
  send(response, status, json({ message: error.message }));
}

function send(response: ServerResponse, status: number, { type, body }: Reply): void {
  response.writeHead(status, { ...SAFETY_HEADERS, 'content-type': type }).end(body);
}
