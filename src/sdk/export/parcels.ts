import type { ISerializer } from '@opentelemetry/otlp-transformer';
import type { OtlpTarget, Signal } from './otlp-target.ts';
import type { Parcel } from './sender-protocol.ts';

export type Post = (parcel: Parcel) => void;

export interface Parcelling<Data> {
  /** A whole OTLP request. */
  serialize(data: Data): Uint8Array;
  /** Posts several of those as one. */
  post(requests: readonly Uint8Array[], itemCount: number): void;
}

const [OPENING_BRACKET, COMMA] = [0x5b, Uint8Array.of(0x2c)];
const CLOSING_BYTES = ']}'.length;

export function parcelling<Data>(
  signal: Signal,
  { protocol }: OtlpTarget,
  serializer: ISerializer<Data, unknown>,
  post: Post,
): Parcelling<Data> {
  return {
    serialize: (data) => serializer.serializeRequest(data)!,
    post(requests, itemCount) {
      const body = Buffer.concat(protocol === 'http/json' ? joinJson(requests) : requests);
      post({ signal, body, spanCount: signal === 'traces' ? itemCount : 0 });
    },
  };
}

/** A request is one list of resources. In protobuf, lists that follow each other are one already. */
function joinJson(requests: readonly Uint8Array[]): Uint8Array[] {
  return requests.flatMap((request, index) => {
    const isLast = index === requests.length - 1;
    const own = request.subarray(index && request.indexOf(OPENING_BRACKET) + 1, isLast ? undefined : -CLOSING_BYTES);
    return isLast ? [own] : [own, COMMA];
  });
}
