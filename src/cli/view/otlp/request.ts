// An OTLP/HTTP request → its body, within a limit.
import type { IncomingMessage } from 'node:http';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';

export type OtlpEncoding = 'json' | 'protobuf';

const MAX_EXPORT_MIB = 8;
const MAX_EXPORT_BYTES = MAX_EXPORT_MIB * 1024 * 1024;
const TOO_LARGE = `an export may have ${MAX_EXPORT_MIB} MiB at most, once decompressed. Send smaller batches`;
const ENCODINGS = new Map<string, OtlpEncoding>([
  ['application/json', 'json'],
  ['application/x-protobuf', 'protobuf'],
  ['application/protobuf', 'protobuf'],
]);

export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export async function readExport(request: IncomingMessage): Promise<{ body: Buffer; encoding: OtlpEncoding }> {
  if (request.method !== 'POST') throw new Refusal(405, 'send exports with POST');
  const { 'content-type': type = '', 'content-encoding': compression = 'identity' } = request.headers;
  const encoding = ENCODINGS.get(type.split(';', 1)[0]!.trim().toLowerCase());
  if (!encoding) throw new Refusal(415, 'the Content-Type must be application/x-protobuf or application/json');
  if (!/^(identity|gzip)$/i.test(compression)) throw new Refusal(415, 'the only Content-Encoding taken is gzip');
  const sent = await readBody(request);
  return { encoding, body: /gzip/i.test(compression) ? await decompress(sent) : sent };
}

/** The rest of a body that is too large is read and dropped: a sender that is cut off would not see the 413. */
function readBody(request: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    request.on('data', (chunk: Buffer) => {
      if ((bytes += chunk.length) <= MAX_EXPORT_BYTES) return void chunks.push(chunk);
      chunks.length = 0;
      reject(new Refusal(413, TOO_LARGE));
    });
    request.on('end', () => resolve(Buffer.concat(chunks))).on('error', reject);
  });
}

function decompress(body: Buffer): Promise<Buffer> {
  return promisify(gunzip)(body, { maxOutputLength: MAX_EXPORT_BYTES }).catch(({ code }: NodeJS.ErrnoException) => {
    throw code === 'ERR_BUFFER_TOO_LARGE' ? new Refusal(413, TOO_LARGE) : new Refusal(400, 'the body is not gzip');
  });
}
