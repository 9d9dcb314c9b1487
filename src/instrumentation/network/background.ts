// A background response of the Responses API is answered before it has run. Its usage comes when it is retrieved.
import { Call, type CallRequest } from '../../core/call.ts';
import { COMPLETED } from '../../core/evidence.ts';
import type { Listener } from '../../core/host.ts';
import { originIn } from '../../core/scope.ts';
import { SocketWitness } from '../../core/socket-witness.ts';
import { now } from '../../support/clock.ts';
import { activeContext } from '../../support/otel.ts';
import { framerFor } from '../../wire/framing/framer-for.ts';
import { parseFrame, type Framer, type FrameSink } from '../../wire/framing/frames.ts';
import type { HeaderReader } from '../../wire/headers.ts';
import { fields } from '../../wire/json.ts';
import { Reading } from '../../wire/reading.ts';
import { decompressorFor, type Decompressor } from './decompress.ts';
import type { RequestWatcher } from './request-watcher.ts';

const MAX_PENDING = 10_000;
const RETRIEVAL_PATH = /\/responses\/([^/]+)$/;

/** The requests of background responses that this process began, and whose usage it has not seen, by response id. */
const pending = new Map<string, CallRequest>();

export const backgroundListener: Listener = {
  callEnded({ request, response: { reading } }) {
    if (!reading.isBackground || !reading.id || reading.usage) return;
    const { provider, model, server, operationName, wire } = request;
    pending.set(reading.id, {
      method: 'responses.retrieve',
      provider,
      model,
      server,
      operationName,
      wire,
      streamed: false,
    });
    if (pending.size > MAX_PENDING) pending.delete(pending.keys().next().value!);
  },
};

export function hasPendingResponses(): boolean {
  return pending.size > 0;
}

export function watchRetrieval(path: string): RequestWatcher | undefined {
  const id = RETRIEVAL_PATH.exec(path)?.[1];
  return id !== undefined && pending.has(id) ? new Retrieval(id) : undefined;
}

/** A poll, or a resumed stream. Only the first that brings the usage becomes a call. */
class Retrieval implements RequestWatcher, FrameSink {
  private readonly witness = new SocketWitness();
  private readonly context = activeContext();
  private contentType?: string;
  private decompressor?: Decompressor;
  private framer?: Framer;

  constructor(private readonly id: string) {}

  headersCame(status: number, header: HeaderReader): void {
    if (status >= 300) return;
    this.contentType = header('content-type') ?? '';
    this.decompressor = decompressorFor(header('content-encoding'));
  }

  read(received: Buffer): void {
    const bytes = this.decompressor ? this.decompressor.inflate(received) : received;
    if (this.contentType === undefined || !bytes) return;
    (this.framer ??= framerFor(this.contentType, false, bytes, this)).feed(bytes);
  }

  ended(): void {
    this.decompressor?.close();
    this.framer?.end();
  }

  frame(payload: unknown): void {
    const { witness } = this;
    const request = pending.get(this.id);
    const frame = fields(parseFrame(payload));
    const response = frame.response ?? frame;
    const reading = new Reading();
    request?.wire.read(response, reading);
    if (!request || !reading.usage) return;
    pending.delete(this.id);
    const at = now();
    const call = new Call(witness, request, undefined, originIn(this.context), witness.startedAt);
    call.arrived(witness, response, { at, heardAt: at, lateByMs: 0 });
    call.stopped(witness, COMPLETED, at);
  }

  done(): void {}

  lost(): void {}
}
