import type { Context } from '@opentelemetry/api';
import type { Call } from '../../core/call.ts';
import { rememberStream } from '../../core/earlier-calls.ts';
import { ABANDONED, CONSUMER_CLOSED, failedWith, SIGNALLED, TIMED_OUT, type Ending } from '../../core/ending.ts';
import type { Stop } from '../../core/evidence.ts';
import { describeFailure } from '../../core/failure.ts';
import { SocketWitness } from '../../core/socket-witness.ts';
import { startCall } from '../../core/start-call.ts';
import { clientCallIn, findUnseen } from '../../core/unseen-calls.ts';
import type { Undo } from '../../support/methods.ts';
import type { Endpoint } from '../../wire/endpoints.ts';
import { HeldBytes, openingOf, parseFrame } from '../../wire/framing/frames.ts';
import type { HeaderReader } from '../../wire/headers.ts';
import { fields } from '../../wire/json.ts';
import type { HttpRequest } from '../../wire/routes/route.ts';
import { decompressorFor, inflateWhole, type Decompressor } from './decompress.ts';
import type { RequestWatcher } from './request-watcher.ts';
import {
  awaitResend,
  holdAwaitingResends,
  isPastOwnTimeout,
  takeAwaitingResend,
  tryNumberOf,
  type SentRequest,
} from './resends.ts';

const MAX_ERROR_BODY_BYTES = 64 * 1024;

/** One HTTP request to an LLM endpoint. It is a try of a patched client's call, or is recognised once its body is known. */
export class Exchange implements RequestWatcher {
  private readonly witness = new SocketWitness();
  /** Absent once the request has been recognised, or found to be none of ours. */
  private body?: HeldBytes;
  private bodySize = 0;
  /** The patched client's call in whose context the request is made. */
  private readonly clientCall: Call | undefined;
  private readonly releaseResends: Undo | undefined;
  private decompressor?: Decompressor;
  private refusal?: { readonly status: number; readonly body: HeldBytes; readonly mayBeResent: boolean };
  private isReading = false;
  private lastActiveAt = 0;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly request: Omit<HttpRequest, 'body'>,
    private readonly context: Context,
  ) {
    this.clientCall = clientCallIn(context);
    // After a call's first request, a queue may start another call's in its context.
    if (this.clientCall && !this.clientCall.socket) this.witness.joined(this.clientCall);
    else this.body = new HeldBytes();
    this.releaseResends = this.body && holdAwaitingResends(request.path, request.header);
  }

  get wantsRequestBody(): boolean {
    return this.body !== undefined;
  }

  wrote(bytes: Buffer): void {
    const { body } = this;
    const isPlainStart = body?.size === 0 && this.request.header('content-encoding') === undefined;
    // Every format's body is a JSON object. Anything else, such as a file sent to a chat app's `/messages`, is left alone.
    if (isPlainStart && (openingOf(bytes) ?? '{') !== '{') this.recognise(true);
    else body?.add(bytes);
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
    this.lastActiveAt = at;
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
    this.lastActiveAt = at;
    if (!this.isReading) return;
    const bytes = this.decompressor ? this.decompressor.inflate(received) : received;
    this.isReading = bytes !== undefined && (this.refusal?.body.size ?? 0) < MAX_ERROR_BODY_BYTES;
    if (!bytes && this.decompressor!.isCorrupt) this.witness.corrupted(at);
    else if (!bytes) this.witness.unreadable();
    else if (this.refusal) this.refusal.body.add(bytes);
    else if (bytes.length > 0) this.witness.read(bytes, at);
  }

  paused(at: number): void {
    this.lastActiveAt = at;
    this.witness.paused(at);
    if (this.refusal) this.concludeRefusal();
  }

  resumed(at: number): void {
    this.witness.resumed(at);
  }

  discarded(at: number): void {
    if (this.witness.call?.request.streamed) this.failed(ABANDONED, at);
    else this.witness.unreadable();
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
    // Before the response there is no body that a consumer could have left.
    const ending = hasTimedOut ? TIMED_OUT : isBeforeResponse && given === CONSUMER_CLOSED ? SIGNALLED : given;
    const isAborted = ending.termination === 'aborted';
    const mayBeResent = isBeforeResponse && !isAborted && this.awaitResend(undefined, () => undefined);
    const endedAt = ending === ABANDONED ? this.lastActiveAt : at;
    witness.stopped({ kind: isAborted ? 'interrupted' : 'threw', ending }, endedAt, mayBeResent);
  }

  private get sentRequest(): SentRequest {
    return { path: this.request.path, header: this.request.header, bodySize: this.bodySize };
  }

  private recognise(isWhole: boolean): void {
    const { body, witness, context, clientCall } = this;
    if (!body) return;
    this.body = undefined;
    this.releaseResends?.();
    this.bodySize = body.size;
    const bytes = isWhole ? inflateWhole(body.take(), this.request.header('content-encoding')) : undefined;
    // A body that is there and is no JSON must not pass for one that could not be seen.
    const json = bytes && (parseFrame(bytes.toString()) ?? null);
    const recognised = this.endpoint.recognise({ ...this.request, body: json });
    const isResent = Boolean(tryNumberOf(this.request.header));
    const request = recognised && { ...recognised, server: this.request.server, readsAhead: true, isResent };
    if (clientCall) {
      const unseen = request && findUnseen(witness, request, context);
      const call = unseen?.reader.layer === 'client' ? unseen : clientCall;
      return call.ending ? undefined : witness.joined(call);
    }
    if (!request) return;
    const resent = takeAwaitingResend(request, this.sentRequest, context);
    const call = resent ?? startCall(witness, request, json, context, witness.startedAt);
    witness.joined(call);
    if (resent && json) resent.described(witness, request, json);
    if (!call.attempt && call.reader === witness && request.streamed) rememberStream(call);
  }

  private awaitResend(status: number | undefined, responseHeader: HeaderReader): boolean {
    const { witness } = this;
    return witness.call?.reader === witness && awaitResend(witness, this.sentRequest, status, responseHeader);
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
    status,
  });
  return {
    kind: 'threw',
    ending: failedWith('provider_error', { type: code ?? String(status), status, code, message }),
  };
}
