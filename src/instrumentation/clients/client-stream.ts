// What the patches of all provider clients share.
import { createContextKey, type Context } from '@opentelemetry/api';
import type { Call, Server } from '../../core/call.ts';
import { abandonWith } from '../../core/open-work.ts';
import { tap } from '../tap.ts';
import { activeContext } from '../../support/otel.ts';
import { defineHidden } from '../wrap.ts';

/** A call as the client's transport sees it: one request, or more if the client retries. */
export class Exchange {
  readonly call: Call;
  /** What the client runs in, so that HTTP spans nest under the call and the transport finds this exchange. */
  readonly context: Context;
  readonly client: object;
  private requestCount = 0;

  constructor(call: Call, client: object) {
    this.call = call;
    this.client = client;
    this.context = call.context.setValue(EXCHANGE_KEY, this);
  }

  /** The open exchange that `client` is working on. */
  static of(client: object): Exchange | undefined {
    const exchange = activeContext().getValue(EXCHANGE_KEY) as Exchange | undefined;
    return exchange?.client === client && !exchange.call.ending ? exchange : undefined;
  }

  /** Counts a request, and says whether it is the first. */
  countRequest(): boolean {
    this.call.resendCount = this.requestCount++;
    return this.requestCount === 1;
  }
}

const EXCHANGE_KEY = createContextKey('streamscope.exchange');
const MAX_CACHED_SERVERS = 100;
const servers = new Map<unknown, Server | undefined>();

/** Host and port only: the rest of a URL may hold keys. */
export function serverOf(baseUrl: unknown): Server | undefined {
  if (servers.has(baseUrl)) return servers.get(baseUrl);
  if (servers.size >= MAX_CACHED_SERVERS) servers.clear();
  const url = typeof baseUrl === 'string' && URL.canParse(baseUrl) ? new URL(baseUrl) : undefined;
  const server = url && {
    address: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port) || (url.protocol === 'http:' ? 80 : 443),
  };
  servers.set(baseUrl, server);
  return server;
}

export function signalOf(value: unknown): AbortSignal | undefined {
  return typeof value === 'object' && value !== null && 'aborted' in value ? (value as AbortSignal) : undefined;
}

/** Taps the iterator that `stream[entry]()` gives. The call is abandoned with the stream, and then with that iterator. */
export function tapWhenOpened(stream: object, entry: PropertyKey, call: Call): void {
  const open = Reflect.get(stream, entry) as () => AsyncIterator<unknown>;
  defineHidden(stream, entry, () => {
    const iterator = open.call(stream);
    // A second reader has no say in how the first one's stream ends.
    if (!call.awaitsFirstPull) return iterator;
    // From here on the connection may hold the stream, but only the app holds the iterator.
    return abandonWith(tap(iterator, call), call);
  });
  abandonWith(stream, call);
}
