// Writes that only keep a connection open, and so carry none of the answer.
import { toBuffer } from '../network/request-watcher.ts';

/** White space, a comment of server-sent events, or an event that is named as one. */
const KEEP_ALIVE =
  /^(:.*)?\s*\n$|^(event: ?|(data: ?)?\{"(type|event)": ?")(ping|heartbeat|keep.?alive)\b.*(\n.+)*\n+$/i;
/** A colon, a space, a line end, a brace, `d` and `e`. */
const KEEP_ALIVE_STARTS = [0x3a, 0x20, 0x0a, 0x7b, 0x64, 0x65];
const MAX_KEEP_ALIVE_BYTES = 96;

export function isKeepAlive(chunk: string | Uint8Array, size: number): boolean {
  if (size > MAX_KEEP_ALIVE_BYTES) return false;
  if (typeof chunk === 'string') return KEEP_ALIVE.test(chunk);
  return KEEP_ALIVE_STARTS.includes(chunk[0]!) && KEEP_ALIVE.test(toBuffer(chunk).toString());
}
