// OTLP over HTTP: https://opentelemetry.io/docs/specs/otlp/#otlphttp
import { convertLegacyHttpOptions } from '@opentelemetry/otlp-exporter-base/node-http';
import { gzipSync } from 'node:zlib';
import { PRODUCT_NAME, PRODUCT_VERSION } from '../../support/product.ts';
import { retryAfterMs } from '../../wire/headers.ts';
import { socketLookup } from './lookup.ts';
import type { OtlpTarget, Signal } from './otlp-target.ts';
import { NO_ANSWER, type Answer, type Transport } from './send-result.ts';
import * as http from 'node:http';
import * as https from 'node:https';

interface Connection {
  readonly options: http.RequestOptions;
  readonly isGzip: boolean;
}

const RETRYABLE_STATUSES: readonly number[] = [429, 502, 503, 504];
const MAX_RESPONSE_BYTES = 4 * 1024 * 1024;

export function httpTransport(signal: Signal, target: OtlpTarget): Transport {
  let connection: Promise<Connection> | undefined;
  let hasWorked = false;
  return async (body, timeoutMs) => {
    try {
      const { options, isGzip } = await (connection ??= connectionTo(signal, target));
      // Only zlib's synchronous calls stay off the thread pool.
      const answer = await post(target.url, options, isGzip ? gzipSync(body) : body, timeoutMs);
      hasWorked ||= answer !== NO_ANSWER;
      return answer;
    } finally {
      // otlp-exporter-base goes on without a certificate file that it could not open, so it is asked again.
      if (!hasWorked) connection = undefined;
    }
  };
}

/** The headers, certificates, proxy and compression that the standard variables ask for. */
async function connectionTo(signal: Signal, { url, protocol }: OtlpTarget): Promise<Connection> {
  const config = convertLegacyHttpOptions({ url }, signal.toUpperCase(), `v1/${signal}`, {
    'Content-Type': protocol === 'http/json' ? 'application/json' : 'application/x-protobuf',
  });
  const isGzip = config.compression === 'gzip';
  const options = {
    method: 'POST',
    agent: await config.agentFactory(new URL(url).protocol),
    headers: {
      'User-Agent': `${PRODUCT_NAME}/${PRODUCT_VERSION}`,
      ...(await config.headers()),
      ...(isGzip && { 'Content-Encoding': 'gzip' }),
    },
    lookup: socketLookup,
    autoSelectFamily: true,
  };
  return { options, isGzip };
}

function post(url: string, options: http.RequestOptions, body: Uint8Array, timeoutMs: number): Promise<Answer> {
  let timer: NodeJS.Timeout | undefined;
  return new Promise<Answer>((resolve, reject) => {
    const request = (url.startsWith('https:') ? https : http).request(url, options);
    let response: http.IncomingMessage | undefined;
    const chunks: Buffer[] = [];
    let bytes = 0;
    // Once the status is in, it stands, whatever becomes of the body.
    const finish = (): void => resolve(response ? answerOf(response, Buffer.concat(chunks)) : NO_ANSWER);
    timer = setTimeout(() => (finish(), request.destroy()), timeoutMs);
    request.on('error', (error) => (response ? finish() : reject(error)));
    request.on('response', (incoming) => {
      response = incoming.on('close', finish).on('data', (chunk: Buffer) => {
        if ((bytes += chunk.length) > MAX_RESPONSE_BYTES) request.destroy();
        else chunks.push(chunk);
      });
    });
    request.end(body);
  }).finally(() => clearTimeout(timer));
}

function answerOf({ statusCode = 0, headers }: http.IncomingMessage, response: Uint8Array): Answer {
  if (statusCode < 300) return { status: 'taken', response };
  const cause = `HTTP status ${statusCode}`;
  if (RETRYABLE_STATUSES.includes(statusCode))
    return { status: 'retry', trouble: 'busy', cause, afterMs: retryAfterMs((name) => headers[name]?.toString()) };
  return { status: statusCode === 413 ? 'too-large' : 'refused', cause };
}
