// What one export request can come to, in any protocol.

/**
 * `busy` passes soon, so a flush keeps trying. `down` is unlikely to, so a flush gives up.
 * `silent` is a request that got no answer in time, and may have been taken.
 */
type Trouble = 'busy' | 'down' | 'silent';

export interface Retry {
  readonly status: 'retry';
  readonly trouble: Trouble;
  readonly cause: string;
  /** The delay that the collector asked for. */
  readonly afterMs?: number | undefined;
}

type Failure = Retry | { readonly status: 'refused' | 'too-large'; readonly cause: string };

/** `rejected` counts the spans, metric points or log records of a partial success. */
export type SendResult = { readonly status: 'sent'; readonly rejected: number } | Failure;
export type Send = (body: Uint8Array, timeoutMs: number) => Promise<SendResult>;

export type Answer = { readonly status: 'taken'; readonly response: Uint8Array } | Failure;
export type Transport = (body: Uint8Array, timeoutMs: number) => Promise<Answer>;

export const NO_ANSWER: Retry = { status: 'retry', trouble: 'silent', cause: 'no answer' };

/** An error's code or class. Its message may quote a header or a URL's secrets. */
export function causeOf(error: unknown): string {
  const { code, name } = Object(error) as Partial<NodeJS.ErrnoException>;
  return String(code ?? name ?? typeof error);
}
