import type { Fields } from '../json.ts';
import type { Server } from '../providers.ts';
import type { OperationName, Wire } from '../wire.ts';

export interface HttpRequest {
  /** Without the query. */
  readonly path: string;
  readonly server: Server | undefined;
  header(lowerCaseName: string): string | undefined;
  /** Parsed JSON. Undefined if it was never sent, or is too large to hold. */
  readonly body: unknown;
}

/** One kind of LLM request. Where several share a path, the first that fits stands. */
export interface Route {
  /** What its path ends in, after the last slash or colon. */
  readonly verb: string;
  /** What else its path must have. A group named `model` marks the model's position. It must run in linear time. */
  readonly path?: RegExp;
  readonly method: string;
  readonly operationName: OperationName;
  readonly wire: Wire;
  /** The provider on a host that is not known. */
  provider(request: HttpRequest): string;
  /** Whether a body has this format's shape. `model` is the one that the request names, wherever it does. */
  fits(body: Fields, model: string | undefined, request: HttpRequest): boolean;
  /** Whether the path, the headers and the host leave no doubt without a body. */
  isCertain(request: HttpRequest, model: string | undefined): boolean;
  /** For a path that apps use for services of their own too: whether a frame is in this format. */
  fitsFrame?(frame: unknown): boolean;
  /** By default, the one in the path, or else the body's `model`. */
  model?(request: HttpRequest, inPath: string | undefined): unknown;
  /** By default, a body asks for a stream with `stream: true`. */
  isStreamed?(request: HttpRequest): boolean;
}

export const always = (): boolean => true;
export const never = (): boolean => false;

export const hasMessages = (body: Fields): boolean => Array.isArray(body.messages);

export function hasAny(body: Fields, ...keys: string[]): boolean {
  return keys.some((key) => body[key] !== undefined && body[key] !== null);
}
