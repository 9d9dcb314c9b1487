import type { ISerializer } from '@opentelemetry/otlp-transformer';
import { guarded } from '../../support/log.ts';
import type { Signal } from './otlp-target.ts';
import type { Parcel } from './sender-protocol.ts';

export type Post = (parcel: Parcel) => void;

/** Gives a function that serializes a batch of one signal and posts it. */
export function parcelling<Data>(
  signal: Signal,
  serializer: ISerializer<Data, unknown>,
  post: Post,
): (data: Data) => void {
  return (data) =>
    guarded(`serializing ${signal}`, () => {
      const spanCount = signal === 'traces' ? (data as unknown[]).length : 0;
      post({ signal, body: serializer.serializeRequest(data)!, spanCount });
    });
}
