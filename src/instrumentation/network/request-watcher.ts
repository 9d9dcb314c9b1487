import type { Ending } from '../../core/ending.ts';
import type { HeaderReader } from '../../wire/headers.ts';
import type { Fields } from '../../wire/json.ts';

/** What a transport knows of a request as it is made. */
export interface OutgoingRequest {
  readonly method: string;
  /** The scheme, host and port. */
  readonly origin: string;
  /** The path and query, or a whole URL where the request goes through a proxy. */
  readonly target: string;
  readonly header: HeaderReader;
}

/** Is told what happens to one HTTP request. It can change none of it. */
export interface RequestWatcher {
  /** False once the rest of the request's body can tell nothing, so that it need not be copied. */
  readonly wantsRequestBody?: boolean;
  wrote?(bytes: Buffer): void;
  /** All of the body has been written, though it may not have left yet. */
  bodyWritten?(): void;
  /** A connection that was set up for this request, or that it was queued for, is ready. */
  connected?(at: number): void;
  sent?(at: number): void;
  headersCame(status: number, header: HeaderReader, at: number): void;
  read(bytes: Buffer, at: number): void;
  /** The transport has stopped reading the socket, because its buffers are full. */
  paused?(at: number): void;
  resumed?(at: number): void;
  /** The transport throws the body away, because the app has not asked for it. */
  discarded?(at: number): void;
  ended(at: number): void;
  failed?(ending: Ending, at: number): void;
}

export const FAULT_PLACE = 'watching a request';
const LOWER_CASE_BIT = 0x20;

export function toBuffer(chunk: unknown, encoding?: unknown): Buffer {
  if (typeof chunk === 'string') return Buffer.from(chunk, typeof encoding === 'string' ? (encoding as never) : 'utf8');
  const view = chunk as Uint8Array;
  return Buffer.isBuffer(view) ? view : Buffer.from(view.buffer, view.byteOffset, view.byteLength);
}

/** For headers that are an object with names in lower case. */
export function readerOf(headers: Fields): HeaderReader {
  return (name) => (headers[name] === undefined ? undefined : String(headers[name]));
}

/** Also for names and values in turn, or the text that is sent. Only likely names are decoded. */
export function rawHeaderReader(headers: unknown[] | Fields | string): HeaderReader {
  if (typeof headers === 'object' && !Array.isArray(headers)) return readerOf(headers);
  let list = typeof headers === 'string' ? undefined : headers;
  return (name) => {
    list ??= String(headers)
      .split('\r\n')
      .flatMap((line) => (line ? line.split(/: (.*)/, 2) : []));
    for (let i = list.length - 2; i >= 0; i -= 2) {
      const given = list[i] as string | Buffer;
      if (mayBeName(given, name) && given.toString().toLowerCase() === name) return String(list[i + 1]);
    }
    return undefined;
  };
}

/** By its length and its last letter, in either case. */
function mayBeName(given: string | Buffer, name: string): boolean {
  const last = name.length - 1;
  if (given.length !== name.length) return false;
  return (
    ((typeof given === 'string' ? given.charCodeAt(last) : given[last]!) | LOWER_CASE_BIT) === name.charCodeAt(last)
  );
}
