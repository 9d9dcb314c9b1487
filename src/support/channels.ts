import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { logFault } from './log.ts';
import type { Undo } from './methods.ts';

/** Subscribes to one of Node's channels, which turn what a subscriber throws into an uncaught exception. */
export function listenTo<Message>(channel: string, handle: (message: Message) => void): Undo {
  function onMessage(message: unknown): void {
    try {
      handle(message as Message);
    } catch (fault) {
      logFault(`listening to ${channel}`, fault);
    }
  }
  subscribe(channel, onMessage);
  return () => unsubscribe(channel, onMessage);
}
