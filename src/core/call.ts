import { CapturedMessages } from '../capture/messages.ts';
import { combinePolicies } from '../capture/policy.ts';
import { emitsChunkEvents, type Settings } from '../config/settings.ts';
import type { Arrival } from '../meter/arrival-meter.ts';
import type { TextAccount } from '../meter/delivery-meter.ts';
import { Series } from '../meter/series.ts';
import type { Cost } from '../pricing/cost.ts';
import { now } from '../support/clock.ts';
import { guarded } from '../support/log.ts';
import type { Seat } from '../support/roster.ts';
import { randomUUID } from '../support/uuid.ts';
import type { ProviderHeaders } from '../wire/headers.ts';
import type { RequestParameters } from '../wire/parameters.ts';
import type { Server } from '../wire/providers.ts';
import type { OperationName } from '../wire/wire.ts';
import { settleAccounts, type AdapterReport } from './accounts.ts';
import type { Attempt } from './attempt.ts';
import { attemptIn, withWork } from './context.ts';
import { rememberStream } from './earlier-calls.ts';
import { ABANDONED, type Ending } from './ending.ts';
import { COMPLETED, decideClientsEnding, decideEnding, decideRelayedEnding, type Stop } from './evidence.ts';
import { host } from './host.ts';
import type { Operation } from './operation.ts';
import { withProviderNamed } from './provider-name.ts';
import { ResponseRecord, type Source } from './response.ts';
import type { Origin } from './scope.ts';
import type { SocketWitness } from './socket-witness.ts';
import { expectRequest, stopExpecting } from './unseen-calls.ts';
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
  /** True if the app has named the provider itself. */
  readonly isProviderCertain?: boolean;
  /** What it means if the stream is closed early, where its reader is not the app. */
  readonly closingMeans?: () => Ending;
  /** True if a request at the socket says that it is not its client's first try. */
  readonly isResent?: boolean;
  /** Present if the format is a guess, which one frame that fits confirms. */
  readonly fitsFrame?: (frame: unknown) => boolean;
}

/** A layer that sees a call, and adds evidence to it in its own name. */
export interface Witness {
  readonly layer: 'adapter' | 'client' | 'socket';
  /** A signal of the client's own, which the app can abort too. */
  readonly clientSignal?: AbortSignal;
  /** True once the app is waiting for the client to parse the response. */
  readonly isAwaited?: boolean;
  /** For a layer that tells of a call some time after it began. */
  readonly loopDelayAtStartMs?: number;
}

/** A try that failed, and after which the request was sent again. */
export interface Refusal {
  readonly at: number;
  readonly status: number | undefined;
  readonly errorType: string | undefined;
}

const NO_REFUSALS: readonly Refusal[] = [];
const NO_PARAMETERS: RequestParameters = {};
/** Samples are labelled with the served model, so more are held while that is unknown. */
export const HELD_GAP_SAMPLES = { modelKnown: 40, modelUnknown: 65_536 };

/** One request to a provider: one set of samples, one typed event, and one CLIENT span, which the docs call an attempt span. */
export class Call extends Work {
  /** Absent for a direct call. */
  readonly attempt: Attempt | undefined;
  /** The attempt whose usage includes this call's: its own, or one that makes or reads a direct call. */
  summedIn: Attempt | undefined;
  /** The layer that reads the chunks: a patched client, else the socket, else the adapter. */
  reader!: Witness;
  /** The latest try of the request, if the socket has seen any. */
  socket?: SocketWitness;
  readonly taskType: string | undefined;
  headers?: ProviderHeaders;
  refusals: readonly Refusal[] = NO_REFUSALS;
  request!: CallRequest;
  response!: ResponseRecord;
  parameters = NO_PARAMETERS;
  messages?: CapturedMessages;
  cost?: Cost;
  /** The characters of each frame that the socket read for an attempt, whose adapter makes other chunks of them. */
  frameSizes?: Series;
  /** True if an adapter's work turned out to be calls that are counted elsewhere. */
  isDelegated = false;
  /** True if the request is known better than when the span was started. */
  isRedescribed: boolean;
  /** True from the start of the response until the app begins to read it. */
  isUnread = false;
  /** The adapter that passes on what the socket reads. It knows the consumer's pace, and how the stream ended for it. */
  private relay?: Attempt;
  private unseenSeat?: Seat<Call>;
  private textAccount?: TextAccount;
  private clientResends = 0;
  private hasResponse = false;
  private software?: string;
  private generatedId?: string;

  constructor(by: Witness, request: CallRequest, body: unknown, origin: Origin, at: number, attempt?: Attempt) {
    const outer = attempt ?? attemptIn(origin.context);
    super(origin, attempt?.operation.settings ?? settingsUnder(outer), at);
    this.attempt = attempt;
    this.summedIn = outer;
    this.taskType = outer?.operation.namedTaskType ?? origin.scope?.invocation.taskType;
    this.setReader(by, request, body, at);
    this.isRedescribed = this.isProvisional;
    this.context = withWork(this.context, this);
    this.startSpan(() => host.spans.ofCall(this));
    this.joinRequest(request.streamed);
    host.announce('callStarted', this);
  }

  get id(): string {
    return (this.generatedId ??= randomUUID());
  }

  /** True while only an adapter has seen the call, which may yet turn out to be another, or none. */
  get isProvisional(): boolean {
    return this.reader.layer === 'adapter';
  }

  /** True while a layer beneath the adapter can still take this call for its own. */
  get isUnjoined(): boolean {
    return this.isProvisional && !this.ending && !this.isDelegated;
  }

  /** True before the first try, and between tries. */
  get awaitsRequest(): boolean {
    return !this.ending && !this.isDelegated && !this.hasResponse && (!this.socket || this.socket.stop !== undefined);
  }

  /** True if the socket's ending is not yet the call's, because an adapter will tell its own error or its consumer's. */
  get awaitsRelay(): boolean {
    const isStream = this.request.streamed && this.relay?.plan.request.streamed === true;
    return this.relay !== undefined && (isStream || this.socket?.stop?.kind === 'threw');
  }

  /** True once the provider has given an answer or a part of one, which it then bills. */
  get wasServed(): boolean {
    return this.ending?.termination === 'complete' || this.response.hasOutput;
  }

  get resendCount(): number {
    return Math.max(this.clientResends, this.refusals.length);
  }

  /** A layer beneath the adapter sees the call too. It is nearer to the provider, so it does the reading. */
  attach(by: Witness, request: CallRequest, body: unknown, at: number): void {
    this.setReader(by, request, body, at);
    host.announce('callDescribed', this);
  }

  /** The request is sent, or sent again. */
  tried(socket: SocketWitness, heardAt: number): void {
    const previous = this.socket;
    this.socket = socket;
    if (this.reader === previous) this.reader = socket;
    this.response.tried(heardAt);
    const refusal = previous?.refusal;
    if (!refusal) return;
    this.refusals = [...this.refusals, refusal];
    host.announce('callRetried', this);
  }

  /** The latest try has gone out. */
  sent(by: SocketWitness, heardAt: number): void {
    if (by === this.socket) this.response.tried(heardAt);
  }

  /** A request that is made in this call's context is on its way, so no other need be matched to it. */
  requestSeen(): void {
    if (this.unseenSeat) stopExpecting(this, this.unseenSeat);
    this.unseenSeat = undefined;
  }

  /** For a client that has the response's id apart from its body. */
  identified(by: Witness, responseId: unknown): void {
    if (this.isReadBy(by)) this.response.reading.identify(responseId, undefined);
  }

  /** For a call whose earlier tries failed before they could show their body. */
  described(by: Witness, request: CallRequest, body: unknown): void {
    if (this.request.model !== undefined || !this.isReadBy(by)) return;
    this.isRedescribed = true;
    this.attach(by, request, body, this.startedAt);
    // The new record has not seen the first try, and would take the time since for a wait in the client's queue.
    this.response.tried(this.startedAt - (by.loopDelayAtStartMs ?? 0));
  }

  headersCame(by: SocketWitness, headers: ProviderHeaders): void {
    if (by !== this.socket || this.ending) return;
    this.headers = headers;
    this.learnSoftware(headers.software);
    host.announce('headersCame', this);
  }

  /** Where no adapter's pulls tell, a socket that is not read on shows the consumer's pace. */
  backpressure(by: SocketWitness, isPaused: boolean, at: number): void {
    if (!this.isReadBy(by) || this.relay) return;
    if (isPaused) this.response.released(at, true);
    else if (this.response.isHeld) this.response.pulled(at);
  }

  /** The adapter has moved on, so the socket alone sees the rest. */
  dropRelay(at: number): void {
    if (!this.relay || this.ending) return;
    this.relay = undefined;
    this.socket?.conclude();
    if (this.ending) return;
    this.response.loseConsumer(at);
    this.tracking.opened();
  }

  /** The client will not read the response. Says whether the socket can. */
  handOverToSocket(by: Witness, at: number): boolean {
    const { socket } = this;
    if (!this.isReadBy(by) || !socket?.isFollowing || !socket.hasHeaders) return false;
    this.reader = socket;
    this.isUnread = false;
    this.response.loseConsumer(at);
    this.abandonWith(undefined);
    if (!this.attempt && this.request.streamed) rememberStream(this);
    socket.takeOver();
    return true;
  }

  /** A stream made earlier turns out to be read by an attempt, which then sums it. */
  sumIn(attempt: Attempt): void {
    this.summedIn = attempt;
    if (this.ending) attempt.addToTotals(this);
  }

  delegate(): void {
    this.isDelegated = this.isProvisional;
  }

  /** For a layer that learns the endpoint only after the call has started. */
  located(by: Witness, server: Server | undefined, provider: string = this.request.provider): void {
    if (!this.isReadBy(by)) return;
    this.request = withProviderNamed({ ...this.request, server, provider }, this.settings.providers);
    this.isRedescribed = true;
    host.announce('callDescribed', this);
  }

  resent(): void {
    this.clientResends++;
  }

  /** The response has begun, and can be read. */
  opened(by: Witness, at: number): void {
    if (!this.isReadBy(by)) return;
    this.response.released(at);
    this.isUnread = true;
    this.noteResponse();
  }

  pulled(by: Witness, at: number): void {
    if (!this.isReadBy(by) && !this.isRelayedBy(by)) return;
    this.response.pulled(at);
    if (this.isUnread) this.summedIn ??= delegatingReader();
    this.isUnread = false;
  }

  received(by: Witness, chunk: unknown, at: number): void {
    if (this.isRelayedBy(by)) return this.response.relayed(at);
    if (!this.isReadBy(by)) return;
    this.response.add(chunk, at, this.socket?.nextArrival());
    if (this.isProvisional) this.attempt?.lookForEarlierCall();
    if (!this.isDelegated) this.chunkCame();
  }

  arrived(by: SocketWitness, chunk: unknown, arrival: Arrival): void {
    if (!this.isReadBy(by)) return;
    this.response.addArrived(chunk, arrival);
    this.frameSizes?.add(arrival.at, this.response.reading.text.length);
    this.chunkCame();
  }

  /** The layer cannot see the chunks of this stream. */
  hidden(by: Witness): void {
    if (this.isReadBy(by)) this.response.dropMeter();
  }

  stopped(by: Witness, stop: Stop, at: number): void {
    const { socket, response } = this;
    if (this.ending || (by !== this.reader && by !== this.relay)) return;
    const hasRunOut = stop.kind === 'drained' || stop.kind === 'known';
    const isStillOpen = !socket?.stop && !response.reading.finished;
    // An adapter that ran to its end without relaying a stream adds nothing to what the socket shows.
    if (by === this.relay && hasRunOut && (isStillOpen || !this.relay.plan.request.streamed)) return this.dropRelay(at);

    const evidence = response.evidence(by.clientSignal);
    const decide = by === this.relay ? decideRelayedEnding : decideClientsEnding;
    if (this.textAccount) this.served?.textEnded(this.textAccount);
    this.close(socket && by !== socket ? decide(stop, evidence, socket) : decideEnding(stop, evidence), at);
    this.requestSeen();
    if (by === this.relay && this.relay.isRelayOf(this)) response.wasRelayed();
    response.close(at, socket?.setUp(this.startedAt, this.refusals.length > 0), socket);
    this.messages?.finish(response.reading.finishReasons);
    if (this.attempt) this.attempt.callEnded(this);
    else this.publish(undefined);
  }

  override interrupt(ending: Ending, at: number = now()): void {
    // A whole response that came and was never read has been served all the same.
    const isServed = ending === ABANDONED && this.isUnread && !this.request.streamed;
    const stop: Stop = isServed ? COMPLETED : { kind: 'interrupted', ending };
    // A try that failed, and whose next one never came.
    if (!this.relay) this.socket?.conclude();
    this.stopped(this.relay ?? this.reader, stop, this.response.endTimeFor(ending, at));
  }

  /** Ends a call that was aborted while nobody was reading it. The signal gives the ending, and `ABANDONED` its time. */
  override checkUp(): void {
    const isAborted = this.request.signal?.aborted || this.reader.clientSignal?.aborted;
    if (isAborted && this.response.isHeld) this.interrupt(ABANDONED);
    this.checkSilence();
  }

  checkSilence(): void {
    if (this.ending || this.isDelegated || !this.request.streamed || this.socket?.hidesSilence) return;
    this.response.measureSilence(now(), this.socket);
    host.announce('silenceMeasured', this);
    if (this.response.takeStall(this.settings.stallAfterMs)) host.announce('streamStalled', this);
  }

  /** Prices the ended call and hands it to the outputs. Its attempt may put this off until the adapter has reported. */
  publish(report: AdapterReport | undefined): void {
    if (!hasEnded(this)) return;
    if (this.isDelegated) return host.announce('callDelegated', this);
    this.cost = guarded('pricing a call', () => settleAccounts(this, report));
    this.summedIn?.addToTotals(this);
    host.announce('callEnded', this);
    // What `fetch` leaves to finalizers holds our context, and so this call, until a full collection.
    this.response.dropMeter();
    this.socket = undefined;
  }

  isReadBy(witness: Witness): boolean {
    return witness === this.reader && !this.ending && !this.isDelegated;
  }

  private isRelayedBy(witness: Witness): boolean {
    return witness === this.relay && !this.ending;
  }

  private learnSoftware(software: string | undefined): void {
    if (software === undefined || software === this.software) return;
    this.software = software;
    const request = withProviderNamed(this.request, this.settings.providers, software);
    if (request === this.request) return;
    this.request = request;
    this.isRedescribed = true;
    host.announce('callDescribed', this);
  }

  private noteResponse(): void {
    this.hasResponse = true;
    this.requestSeen();
  }

  private chunkCame(): void {
    const { response } = this;
    const { reading, gapSamples } = response;
    if (!this.hasResponse) this.noteResponse();
    if (reading.software !== undefined) this.learnSoftware(reading.software);
    if (this.served && response.hasAnswerText && this.request.streamed) {
      const account = (this.textAccount ??= this.served.openAccount(this));
      const { arrivedAt, chunkAt } = response;
      if (account) this.served.textCame(account, reading.text.length, arrivedAt || chunkAt, chunkAt);
    }
    if (host.isOutputHeard && reading.isOutput) host.announce('outputReceived', this);
    if (!this.attempt && capturesChunks(this)) host.announce('chunkDelivered', this);
    // A silence can reach the limit and end between two check-ups.
    if (response.takeStall(this.settings.stallAfterMs)) host.announce('streamStalled', this);
    if (gapSamples.length < (reading.model ? HELD_GAP_SAMPLES.modelKnown : HELD_GAP_SAMPLES.modelUnknown)) return;
    host.announce('gapsMeasured', this);
    response.clearGapSamples();
  }

  private setReader(by: Witness, request: CallRequest, body: unknown, at: number): void {
    const { policy } = this.settings;
    this.reader = by;
    this.hasResponse = false;
    this.request = withProviderNamed(request, this.settings.providers);
    this.startedAt = at;
    // Without a body, the adapter's account of the prompt and the parameters stands.
    if (body !== undefined || !this.response) {
      this.parameters = request.wire.parameters?.(body) ?? NO_PARAMETERS;
      this.messages = policy.content === 'none' ? undefined : new CapturedMessages(request.wire.prompt?.(body), policy);
    }
    this.response = new ResponseRecord(request, policy, at, by.loopDelayAtStartMs);
    this.response.reading.expect(this.parameters.choiceCount, this.messages?.transcript, request.model);
    this.frameSizes = this.attempt && request.streamed && emitsChunkEvents(this.settings) ? new Series() : undefined;
    this.relay = by.layer === 'socket' ? this.attempt : undefined;
    if (by.layer !== 'socket' || this.attempt?.plan.isOutsideContext) this.unseenSeat ??= expectRequest(this);
    if (this.isProvisional) return;
    this.response.requested();
    // An attempt ends the calls that it relays itself.
    if (!this.relay) this.tracking.opened();
  }
}

/** A Registry that tightens content does so for all that its adapter calls. */
export function settingsUnder(outer: Attempt | undefined): Settings {
  const { settings } = host;
  if (!outer || outer.operation.settings === settings) return settings;
  const { content, responsePreviewMaxChars } = outer.operation.settings.policy;
  return { ...settings, policy: combinePolicies(settings.policy, { content, responsePreviewMaxChars }) };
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
