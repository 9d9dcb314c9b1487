import type { Context } from '@opentelemetry/api';
import { rememberStream } from '../../core/earlier-calls.ts';
import { failedWith, TIMED_OUT, type Ending } from '../../core/ending.ts';
import type { Stop } from '../../core/evidence.ts';
import { describeFailure } from '../../core/failure.ts';
import { SocketWitness } from '../../core/socket-witness.ts';
import { startCall } from '../../core/start-call.ts';
import { clientCallIn } from '../../core/unseen-calls.ts';
import type { Endpoint } from '../../wire/endpoints.ts';
import { HeldBytes, parseFrame } from '../../wire/framing/frames.ts';
import type { HeaderReader } from '../../wire/headers.ts';
import { fields } from '../../wire/json.ts';
import type { HttpRequest } from '../../wire/routes/route.ts';
import { decompressorFor, inflateWhole, type Decompressor } from './decompress.ts';
import type { RequestWatcher } from './request-watcher.ts';
import { awaitResend, isPastOwnTimeout, takeAwaitingResend } from './resends.ts';

const MAX_ERROR_BODY_BYTES = 64 * 1024;

/** One HTTP request to an LLM endpoint. It is a try of a patched client's call, or is recognised once its body is known. */
export class Exchange implements RequestWatcher {
  private readonly witness = new SocketWitness();
  /** Absent once the request has been recognised, or found to be none of ours. */
  private body?: HeldBytes;
  private bodySize = 0;
  private decompressor?: Decompressor;
  private refusal?: { readonly status: number; readonly body: HeldBytes; readonly mayBeResent: boolean };
  private isReading = false;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly request: Omit<HttpRequest, 'body'>,
    private readonly context: Context,
  ) {
    const call = clientCallIn(context);
    if (call) this.witness.joined(call);
    else this.body = new HeldBytes();
  }

  wrote(bytes: Buffer): void {
    this.body?.add(bytes);
  }

  bodyWritten(): void {
    this.recognise(true);
  }

  connected(at: number): void {
    this.witness.connected(at);
  }

  sent(at: number): void {
    this.witness.sent(at);
  }

  headersCame(status: number, header: HeaderReader, at: number): void {
    const { witness } = this;
    this.recognise(false);
    if (!witness.call) return;
    witness.headersCame(header, at);
    if (status >= 300) {
      const mayBeResent = this.awaitResend(status, header);
      this.refusal = { status, body: new HeldBytes(), mayBeResent };
      // A refusal is known at once, since a client may send its next try without reading this body.
      witness.stopped(stopOfRefusal(status, undefined), at, true);
    }
    this.isReading = status >= 300 ? witness.call.reader === witness : witness.wantsBody;
    if (this.isReading) this.decompressor = decompressorFor(header('content-encoding'));
  }

  read(received: Buffer, at: number): void {
    if (!this.isReading) return;
    const bytes = this.decompressor ? this.decompressor.inflate(received) : received;
    this.isReading = bytes !== undefined && (this.refusal?.body.size ?? 0) < MAX_ERROR_BODY_BYTES;
    if (!bytes) this.witness.unreadable();
    else if (this.refusal) this.refusal.body.add(bytes);
    else if (bytes.length > 0) this.witness.read(bytes, at);
  }

  paused(at: number): void {
    this.witness.paused(at);
    if (this.refusal) this.concludeRefusal();
  }

  resumed(at: number): void {
    this.witness.resumed(at);
  }

  ended(at: number): void {
    this.decompressor?.close();
    if (this.refusal) this.concludeRefusal();
    else this.witness.bodyEnded(at);
  }

  failed(given: Ending, at: number): void {
    const { witness } = this;
    this.recognise(false);
    this.decompressor?.close();
    if (this.refusal) return this.concludeRefusal();
    if (!witness.call || witness.stop) return;
    const isBeforeResponse = !witness.hasHeaders;
    const hasTimedOut = isBeforeResponse && isPastOwnTimeout(this.request.header, at - witness.startedAt);
    const ending = hasTimedOut ? TIMED_OUT : given;
    const isAborted = ending.termination === 'aborted';
    const mayBeResent = isBeforeResponse && !isAborted && this.awaitResend(undefined, () => undefined);
    witness.stopped({ kind: isAborted ? 'interrupted' : 'threw', ending }, at, mayBeResent);
  }

  private recognise(isWhole: boolean): void {
    const { body, witness, context } = this;
    if (!body) return;
    this.body = undefined;
    this.bodySize = body.size;
    const bytes = isWhole ? inflateWhole(body.take(), this.request.header('content-encoding')) : undefined;
    // A body that is there and is no JSON must not pass for one that could not be seen.
    const json = bytes && (parseFrame(bytes.toString()) ?? null);
    const recognised = this.endpoint.recognise({ ...this.request, body: json });
    if (!recognised) return;
    const request = { ...recognised, server: this.request.server, readsAhead: true };
    const resent = takeAwaitingResend(request, this.bodySize, this.request.header);
    const call = resent ?? startCall(witness, request, json, context, witness.startedAt);
    witness.joined(call);
    if (resent && json) resent.described(witness, request, json);
    if (!call.attempt && call.reader === witness && request.streamed) rememberStream(call);
  }

  private awaitResend(status: number | undefined, responseHeader: HeaderReader): boolean {
    const { witness, bodySize, request } = this;
    return witness.call?.reader === witness && awaitResend(witness, bodySize, request.header, status, responseHeader);
  }

  private concludeRefusal(): void {
    const { status, body, mayBeResent } = this.refusal!;
    if (body.size > 0) this.witness.explained(stopOfRefusal(status, parseFrame(body.take()?.toString())));
    this.isReading = false;
    if (!mayBeResent) this.witness.settle();
  }
}

/** Providers put their error at the top of the body or under `error`, and Gemini at times in an array. */
function stopOfRefusal(status: number, body: unknown): Stop {
  const top = fields(Array.isArray(body) ? body[0] : body);
  const error = typeof top.error === 'string' ? { message: top.error } : fields(top.error ?? top);
  const { code, message } = describeFailure({
    ...error,
    code: typeof error.status === 'string' ? error.status : error.code,
  });
  return {
    kind: 'threw',
    ending: failedWith('provider_error', { type: code ?? String(status), status, code, message }),
  };
}
