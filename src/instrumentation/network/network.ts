// The socket as a source: it sees the LLM requests of any client, with no patch of that client.
import { host } from '../../core/host.ts';
import type { Undo } from '../../support/methods.ts';
import { backgroundListener } from './background.ts';
import { watchHttp } from './http.ts';
import { watchHttp2 } from './http2.ts';
import { propagateTraces } from './propagation.ts';
import { watchUndici } from './undici.ts';

export function watchNetwork(): Undo {
  const undos = [propagateTraces(), watchUndici(), watchHttp(), watchHttp2(), host.listen(backgroundListener)];
  return () => undos.forEach((undo) => undo());
}
