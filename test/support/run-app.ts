// Runs an app in a child process under the real preload, with a provider and a collector on loopback.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createSecureServer, createServer as createHttp2Server } from 'node:http2';
import { connect, createServer as createTcpServer } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { decodeOtlp } from './otlp.ts';
import { createProvider } from './provider.ts';

export const ROOT = join(import.meta.dirname, '../..');
const RESULT_LINE = /^RESULT (.*)\n/m;

/** A self-signed pair for loopback, which only these child processes trust. */
const [KEY_FILE, CERTIFICATE_FILE] = ['key.pem', 'cert.pem'].map((name) => join(import.meta.dirname, 'tls', name));

function createProviderServer({ http2, tls }, serve) {
  if (!tls) return http2 ? createHttp2Server(serve) : undefined;
  return createSecureServer(
    { key: readFileSync(KEY_FILE), cert: readFileSync(CERTIFICATE_FILE), allowHTTP1: true },
    serve,
  );
}

/**
 * `collect(request, response, body)` may answer an export itself, and then returns true; `answer` may do so for any other request.
 * With `http2`, the provider speaks only that. With `tls`, it speaks either version over TLS.
 */
export async function startServers({ scripts, collect, answer, ...protocol } = {}) {
  const provider = createProvider(scripts);
  const exports = [];
  async function serve(request, response) {
    const raw = await buffer(request).catch(() => undefined);
    if (!raw) return;
    const body = String(request.headers['content-encoding'] === 'gzip' ? gunzipSync(raw) : raw);
    if (!request.url.startsWith('/otlp/'))
      return (await answer?.(request, response, body)) || provider.serve(request, body, response);
    if (await collect?.(request, response, body)) return;
    exports.push({ url: request.url, headers: request.headers, body, bytes: raw.length });
    response.writeHead(200, { 'content-type': 'application/json' }).end('{}');
  }
  const server = createServer(serve);
  const http2Server = createProviderServer(protocol, serve);
  const url = await listen(server);
  return {
    url: http2Server ? await listen(http2Server, protocol.tls ? 'https' : 'http') : url,
    controlUrl: `${url}/control`,
    exports,
    requests: provider.requests,
    env: {
      PATH: process.env.PATH,
      OTEL_EXPORTER_OTLP_ENDPOINT: `${url}/otlp`,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
      // So that a busy machine cannot fail a test.
      STREAMSCOPE_EXIT_TIMEOUT_MS: '40000',
      ...(protocol.tls && { NODE_EXTRA_CA_CERTS: CERTIFICATE_FILE }),
    },
    close() {
      server.close().closeAllConnections();
      http2Server?.close();
    },
  };
}

export async function listen(server, scheme = 'http') {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `${scheme}://127.0.0.1:${server.address().port}`;
}

/**
 * A loopback port on which nothing listens. It is the local end of a connection that lasts as long as this process,
 * so the system gives it to nobody who asks for any port. A server that asks for it by number can still have it.
 */
export async function closedPort() {
  const server = createTcpServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const holder = connect({ host: '127.0.0.1', port: server.address().port, localAddress: '127.0.0.1' });
  const [[peer]] = await Promise.all([once(server, 'connection'), once(holder, 'connect')]);
  for (const handle of [server, holder, peer]) handle.unref();
  return String(holder.localPort);
}

/** Runs `node` with `args(url, controlUrl)`, and gives its output, its exit and all that it exported. */
export async function runNode(
  args,
  { env, cwd = ROOT, command = process.execPath, timeout = 100_000, ...serving } = {},
) {
  const servers = await startServers(serving);
  const options = { cwd, env: { ...servers.env, ...env }, timeout, killSignal: 'SIGKILL', maxBuffer: 2 ** 28 };
  const [error, stdout, stderr] = await new Promise((resolve) =>
    execFile(command, args(servers.url, servers.controlUrl), options, (...outcome) => resolve(outcome)),
  );
  servers.close();
  const { exports, requests, url } = servers;
  return {
    ...decodeOtlp(exports.map(({ body }) => body)),
    exports,
    requests,
    url,
    stdout,
    stderr,
    exit: error?.signal ?? error?.code ?? 0,
  };
}

/**
 * `app` runs as text in the child, so it can use only its argument: see app-tools.cjs. What it returns is `result`.
 * `preload` is a list of modules for `--require`; `format` is `esm` or `cjs`. Unless `mayFail` is set, the app must exit with 0.
 */
export async function runApp(
  app,
  { input, preload = ['streamscope/register'], format = 'esm', nodeArgs = [], mayFail, ...options } = {},
) {
  const entry = join(import.meta.dirname, format === 'esm' ? 'app.mjs' : 'app.cjs');
  const flags = [...nodeArgs, ...preload.flatMap((name) => ['--require', name])];
  const run = await runNode(
    (url, controlUrl) => [...flags, entry, String(app), JSON.stringify({ url, controlUrl, input })],
    options,
  );
  if (run.exit !== 0 && !mayFail) throw new Error(`the app exited with ${run.exit}:\n${run.stderr}`);
  const line = RESULT_LINE.exec(run.stdout);
  return { ...run, result: line ? JSON.parse(line[1]).value : undefined };
}
