import type { ClientWitness } from '../../core/client-witness.ts';
import { defineHidden } from '../../support/methods.ts';
import { tap } from '../tap.ts';

/** Taps the iterator that `stream[entry]()` gives. */
export function tapWhenOpened(stream: object, entry: PropertyKey, witness: ClientWitness): void {
  const open = Reflect.get(stream, entry) as () => AsyncIterator<unknown>;
  defineHidden(stream, entry, () => {
    const iterator = open.call(stream);
    // Only the first iterator is tapped, so that a second one's error does not end the call.
    if (!witness.isUnread) return iterator;
    const tapped = tap(iterator, witness);
    // From here on the connection may hold the stream, but only the app holds the iterator.
    witness.abandonWith(tapped);
    return tapped;
  });
}
