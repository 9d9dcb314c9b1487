import { randomUUID } from 'node:crypto';
import { CapturedMessages } from '../capture/messages.ts';
import type { Cost } from '../pricing/cost.ts';
import { now } from '../support/clock.ts';
import { guarded } from '../support/log.ts';
import type { RequestParameters } from '../wire/parameters.ts';
import type { Server } from '../wire/providers.ts';
import type { OperationName } from '../wire/wire.ts';
import { settleAccounts, type AdapterReport } from './accounts.ts';
import type { Attempt } from './attempt.ts';
import { attemptIn, withWork } from './context.ts';
import { ABANDONED, type Ending } from './ending.ts';
import { COMPLETED, decideEnding, type Stop } from './evidence.ts';
import { host } from './host.ts';
import { trackOpen } from './open-work.ts';
import type { Operation } from './operation.ts';
import { ResponseRecord, type Source } from './response.ts';
import type { Origin } from './scope.ts';
import { hasEnded } from './views.ts';
import { Work } from './work.ts';

/** What a layer knows of a provider call as it is made. */
export interface CallRequest extends Source {
  /** The client's method that the app called, such as `messages.create`. */
  readonly method?: string;
  readonly operationName: OperationName;
  readonly provider: string;
  readonly model: string | undefined;
  readonly server?: Server;
}

/** A layer that sees a call, and adds evidence to it in its own name. */
export interface Witness {
  readonly layer: 'adapter' | 'client';
  /** A signal of the client's own, which the app can abort too. */
  readonly clientSignal?: AbortSignal;
}

const NO_PARAMETERS: RequestParameters = {};
/** Samples are labelled with the served model, so more are held while that is unknown. */
const HELD_GAP_SAMPLES = { modelKnown: 128, modelUnknown: 65_536 };

/** One request to a provider: one CLIENT span, one set of samples, one typed event. */
export class Call extends Work {
  /** Absent for a direct call. */
  readonly attempt: Attempt | undefined;
  /** The attempt whose usage includes this call's: its own, or one that makes or reads a direct call. */
  summedIn: Attempt | undefined;
  /** The layer that reads the chunks, which is the one nearest to the provider. */
  reader!: Witness;
  request!: CallRequest;
  response!: ResponseRecord;
  parameters = NO_PARAMETERS;
  messages?: CapturedMessages;
  resendCount = 0;
  cost?: Cost;
  /** True if an adapter's work turned out to be calls that are counted elsewhere. */
  isDelegated = false;
  /** True if the request is known better than when the span was started. */
  isRedescribed: boolean;
  /** True from the start of the response until the app begins to read it. */
  isUnread = false;
  private generatedId?: string;

  constructor(by: Witness, request: CallRequest, body: unknown, origin: Origin, at: number, attempt?: Attempt) {
    super(origin, attempt?.operation.settings ?? host.settings, at);
    this.attempt = attempt;
    this.summedIn = attempt ?? attemptIn(origin.context);
    this.setReader(by, request, body, at);
    this.isRedescribed = this.isProvisional;
    this.startSpan(() => host.spans.ofCall(this));
    this.context = withWork(this.context, this);
    host.announce('callStarted', this);
  }

  get id(): string {
    return (this.generatedId ??= randomUUID());
  }

  /** True while only an adapter has seen the call, which may yet turn out to be another, or none. */
  get isProvisional(): boolean {
    return this.reader.layer === 'adapter';
  }

  /** A layer beneath the adapter sees the call too. It is nearer to the provider, so it does the reading. */
  attach(by: Witness, request: CallRequest, body: unknown, at: number): void {
    this.setReader(by, this.request.readsAhead ? { ...request, readsAhead: true } : request, body, at);
    host.announce('callDescribed', this);
  }

  delegate(): void {
    this.isDelegated = this.isProvisional;
  }

  /** For a layer that learns the endpoint only after the call has started. */
  located(by: Witness, server: Server | undefined, provider: string = this.request.provider): void {
    if (!this.isReadBy(by)) return;
    this.request = { ...this.request, server, provider };
    this.isRedescribed = true;
    host.announce('callDescribed', this);
  }

  resent(): void {
    this.resendCount++;
  }

  /** The response has begun, and can be read. */
  opened(by: Witness, at: number): void {
    if (!this.isReadBy(by)) return;
    this.response.released(at);
    this.isUnread = true;
  }

  pulled(by: Witness, at: number): void {
    if (!this.isReadBy(by)) return;
    this.response.pulled(at);
    if (this.isUnread) this.summedIn ??= delegatingReader();
    this.isUnread = false;
  }

  received(by: Witness, chunk: unknown, at: number): void {
    if (!this.isReadBy(by)) return;
    const { reading, gapSamples } = this.response;
    this.response.add(chunk, at);
    if (reading.isOutput) host.announce('outputReceived', this);
    if (!this.attempt && capturesChunks(this)) host.announce('chunkDelivered', this);
    if (gapSamples.length < (reading.model ? HELD_GAP_SAMPLES.modelKnown : HELD_GAP_SAMPLES.modelUnknown)) return;
    host.announce('gapsMeasured', this);
    gapSamples.length = 0;
  }

  /** The layer cannot see the chunks of this stream. */
  hidden(by: Witness): void {
    if (this.isReadBy(by)) this.response.dropMeter();
  }

  stopped(by: Witness, stop: Stop, at: number): void {
    if (this.ending || by !== this.reader) return;
    this.close(decideEnding(stop, this.response.evidence(by.clientSignal)), at);
    this.response.close(at);
    this.messages?.finish(this.response.reading.finishReasons);
    if (this.attempt) this.attempt.callEnded(this);
    else this.publish(undefined);
  }

  override interrupt(ending: Ending, at: number = now()): void {
    // A whole response that came and was never read has been served all the same.
    const isServed = ending === ABANDONED && this.isUnread && !this.request.streamed;
    const stop: Stop = isServed ? COMPLETED : { kind: 'interrupted', ending };
    this.stopped(this.reader, stop, this.response.endTimeFor(ending, at));
  }

  /** Ends a call that was aborted while nobody was reading it. */
  override checkUp(): void {
    const isAborted = this.request.signal?.aborted || this.reader.clientSignal?.aborted;
    if (isAborted && this.response.isHeld) this.interrupt(ABANDONED);
  }

  /** Prices the ended call and hands it to the outputs. Its attempt may put this off until the adapter has reported. */
  publish(report: AdapterReport | undefined): void {
    if (!hasEnded(this)) return;
    if (this.isDelegated) return host.announce('callDelegated', this);
    this.cost = guarded('pricing a call', () => settleAccounts(this, report));
    this.summedIn?.addToTotals(this);
    host.announce('callEnded', this);
  }

  isReadBy(witness: Witness): boolean {
    return witness === this.reader && !this.ending && !this.isDelegated;
  }

  private setReader(by: Witness, request: CallRequest, body: unknown, at: number): void {
    const { policy } = this.settings;
    this.reader = by;
    this.request = request;
    this.startedAt = at;
    this.parameters = request.wire.parameters?.(body) ?? NO_PARAMETERS;
    this.messages = policy.content === 'none' ? undefined : new CapturedMessages(request.wire.prompt?.(body), policy);
    this.response = new ResponseRecord(request, policy, at);
    this.response.reading.expect(this.parameters.choiceCount, this.messages?.transcript);
    if (this.isProvisional) return;
    // The wait for the provider begins with the request, before any pull.
    this.response.pulled(at);
    trackOpen(this);
  }
}

export function capturesChunks({ settings, response }: Call | Operation): boolean {
  return settings.policy.stream_chunk_capture === 'full' && response.source.streamed;
}

/** The attempt that is now reading a stream made earlier, told not to count that stream again. */
export function delegatingReader(): Attempt | undefined {
  const reader = attemptIn();
  reader?.delegate();
  return reader;
}
