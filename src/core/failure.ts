import { stackFrames } from '../support/log.ts';
import { count, fields, type Fields } from '../wire/json.ts';

/** What is kept of an error. Only `message` may quote content, and it passes the capture policy before it leaves. */
export interface Failure {
  readonly type: string;
  readonly status?: number;
  readonly code?: string;
  readonly frames?: readonly string[];
  readonly message?: string;
}

const MAX_CAUSES = 6;
/** Of any user, as a path or in a file URL, on Linux, macOS and Windows. */
const HOME_DIRECTORY = /(?<=[ (]|file:\/\/)(?:\/?[A-Z]:)?[\\/](?:(?:home|Users)[\\/][^\\/]+|root(?=\/))/;
const IDENTIFIER = /^[\w.:-]{1,64}$/;

/** An error, then what it wraps: `cause` for thrown errors, `error` for the bodies that providers send. */
export function causesOf(error: unknown): Fields[] {
  const chain: Fields[] = [];
  for (let link = error; typeof link === 'object' && link !== null && chain.length < MAX_CAUSES;) {
    chain.push(link as Fields);
    link = fields(link).cause ?? fields(link).error;
  }
  return chain;
}

/** Several clients leave `name` at "Error" and tell their errors apart by class. */
export function errorName(error: Fields): string | undefined {
  const named = identifier(error.name);
  if (named !== undefined && named !== 'Error') return named;
  return error instanceof Error ? identifier(error.constructor.name) : undefined;
}

export function describeFailure(error: unknown): Failure {
  const chain = causesOf(error);
  const top = fields(error);
  const status = firstOf(chain, httpStatus);
  const named = firstOf(chain, (link) => identifier(link.code));
  const kind = firstOf(chain, providerErrorType);
  const numbered = firstOf(chain, (link) => numericCode(link, status));
  const message = typeof error === 'string' ? error : top.message;
  return {
    type: errorName(top) ?? named ?? kind ?? numbered ?? '_OTHER',
    status,
    code: named ?? numbered ?? kind,
    frames: error instanceof Error ? stackFrames(error).map(withoutUserName) : undefined,
    message: typeof message === 'string' ? message : undefined,
  };
}

function withoutUserName(frame: string): string {
  return frame.replace(HOME_DIRECTORY, '~');
}

function httpStatus(link: Fields): number | undefined {
  const status = count(link.status ?? link.statusCode ?? link.status_code ?? fields(link.$metadata).httpStatusCode);
  return status !== undefined && status >= 400 && status < 600 ? status : undefined;
}

function providerErrorType(link: Fields): string | undefined {
  // Google's is under `status`.
  return (link.type === 'error' ? undefined : identifier(link.type)) ?? identifier(link.status);
}

/** A number that only repeats the HTTP status tells nothing, and nor does a DOMException's. */
function numericCode(link: Fields, status: number | undefined): string | undefined {
  const isOwn = Number.isSafeInteger(link.code) && link.code !== status && !(link instanceof DOMException);
  return isOwn ? String(link.code) : undefined;
}

/** Anything that does not look like a name might be prose, and so might be content. */
function identifier(value: unknown): string | undefined {
  return typeof value === 'string' && IDENTIFIER.test(value) ? value : undefined;
}

function firstOf<T>(chain: Fields[], pick: (link: Fields) => T | undefined): T | undefined {
  return chain.map(pick).find((value) => value !== undefined);
}
