import type { Cost } from '../pricing/cost.ts';
import type { RequestParameters } from '../wire/wire.ts';
import { Activity, type Source } from './response.ts';
import type { Attempt } from './attempt.ts';
import { CapturedMessages } from '../capture/messages.ts';
import { ABANDONED, FINISHED, type Ending } from './ending.ts';
import { announce } from './host.ts';
import { trackOpen } from './open-work.ts';
import type { Operation } from './operation.ts';
import type { Origin } from './scope.ts';

export interface Server {
  readonly address: string;
  readonly port: number | undefined;
}

/** What a patch knows of a provider call as it is made. */
export interface CallRequest extends Source {
  readonly operationName: 'chat' | 'generate_content' | 'embeddings';
  readonly provider: string;
  readonly model: string | undefined;
  readonly server?: Server | undefined;
}

/**
 * - `client`: seen by a patched client.
 * - `provisional`: stands for an adapter's work until a client claims it, or to the end if none does.
 * - `hollow`: was provisional, but its work turned out to be calls that are counted elsewhere.
 */
export type CallKind = 'client' | 'provisional' | 'hollow';

const NO_PARAMETERS: RequestParameters = {};

/** One request to a provider: one CLIENT span, one set of samples, one typed event. */
export class Call extends Activity {
  readonly operation: Operation;
  readonly attempt: Attempt;
  kind: CallKind;
  request!: CallRequest;
  parameters = NO_PARAMETERS;
  messages: CapturedMessages | undefined = undefined;
  resendCount = 0;
  cost: Cost | undefined = undefined;
  /** Set by a listener that wants `outputReceived`. */
  reportsOutput = false;
  /** True from the start of the response until the app begins to read it. */
  awaitsFirstPull = false;

  constructor(attempt: Attempt, kind: CallKind, origin: Origin, request: CallRequest, body: unknown, at: number) {
    super(origin, attempt.operation.policy);
    this.operation = attempt.operation;
    this.attempt = attempt;
    this.kind = kind;
    this.reportsChunks = this.operation.isDirect && request.streamed && this.policy.stream_chunk_capture === 'full';
    this.send(request, body, at);
    announce('callStarted', this);
  }

  /** A patched client takes over a provisional call, and the wire supplies its figures from here on. */
  claim(request: CallRequest, body: unknown, at: number): void {
    this.kind = 'client';
    this.send(this.request.readsAhead ? { ...request, readsAhead: true } : request, body, at);
    announce('callClaimed', this);
  }

  /** For a client that finds its endpoint only after the call has started. */
  locate(server: Server | undefined, provider: string = this.request.provider): void {
    if (this.ending) return;
    this.request = { ...this.request, server, provider };
    announce('callLocated', this);
  }

  /** The response has begun, and can be read. */
  opened(at: number): void {
    if (this.ending) return;
    this.chunkAt = at;
    this.meter?.released(at);
    this.awaitsFirstPull = true;
  }

  override pulled(at: number): void {
    super.pulled(at);
    if (!this.awaitsFirstPull) return;
    this.awaitsFirstPull = false;
    if (this.operation.isDirect) this.operation.nestInReader();
  }

  /** A whole response that came and was never read has been served all the same. */
  override interrupt(ending: Ending, at?: number): void {
    if (ending === ABANDONED && this.awaitsFirstPull && !this.request.streamed) this.end(FINISHED, this.chunkAt);
    else super.interrupt(ending, at);
  }

  protected override read(chunk: unknown): void {
    this.source.wire.read(chunk, this.reading);
    if (this.reportsOutput && this.reading.isOutput) announce('outputReceived', this);
  }

  protected override conclude(): void {
    this.messages?.finish(this.reading.finishReasons);
    this.attempt.callEnded(this);
  }

  private send(request: CallRequest, body: unknown, at: number): void {
    this.request = request;
    this.begin(request, at);
    this.parameters = request.wire.parameters?.(body) ?? NO_PARAMETERS;
    this.reading.choiceCount = this.parameters.choiceCount ?? 1;
    if (this.policy.content !== 'none') {
      this.messages = new CapturedMessages(request.wire.prompt?.(body), this.policy);
      this.reading.transcript = this.messages.transcript;
    }
    if (this.kind !== 'client') return;
    // The wait for the provider begins with the request, before any pull.
    this.pulled(at);
    trackOpen(this);
  }
}
