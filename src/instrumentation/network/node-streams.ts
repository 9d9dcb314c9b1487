// What `node:http` and `node:http2` share. A listener would change how a stream flows and whether its errors throw,
// so methods of the one object are wrapped instead.
import type { Readable } from 'node:stream';
import { now } from '../../support/clock.ts';
import { guarded } from '../../support/log.ts';
import { defineHidden, type Method } from '../../support/methods.ts';
import { FAULT_PLACE, toBuffer, type RequestWatcher } from './request-watcher.ts';

/** Calls `before` with the arguments of each call of one object's method. */
export function beforeCalling(holder: object, name: string, before: Method): void {
  const original = Reflect.get(holder, name) as Method;
  defineHidden(holder, name, function (...args) {
    guarded(FAULT_PLACE, () => before(...args));
    return original.apply(this, args);
  });
}

/** For the arguments of `write` and `end`, of which the chunk and the encoding may each be left out. */
export function noteWrite(watcher: RequestWatcher, isLast: boolean, [chunk, encoding]: unknown[]): void {
  if (!watcher.wantsRequestBody) return;
  // The app may fill its buffer again once that has been sent.
  if (chunk instanceof Uint8Array) watcher.wrote?.(isLast ? toBuffer(chunk) : Buffer.from(chunk));
  else if (typeof chunk === 'string') watcher.wrote?.(toBuffer(chunk, encoding));
  if (isLast) watcher.bodyWritten?.();
}

/** Node pushes each piece of the body as it arrives, stops when that is refused, and goes on at `_read`. */
export function watchBody(body: Readable, watcher: RequestWatcher, isComplete: () => boolean): void {
  const { push } = body;
  defineHidden(body, 'push', function (chunk: Buffer | null, encoding?: BufferEncoding) {
    guarded(FAULT_PLACE, () =>
      chunk ? watcher.read(toBuffer(chunk, encoding), now()) : isComplete() && watcher.ended(now()),
    );
    const wantsMore = push.call(this, chunk, encoding);
    if (!wantsMore && chunk) guarded(FAULT_PLACE, () => watcher.paused?.(now()));
    return wantsMore;
  });
  beforeCalling(body, '_read', () => watcher.resumed?.(now()));
}
