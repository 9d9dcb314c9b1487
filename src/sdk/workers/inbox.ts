// Takes in what worker threads hand over. Their samples join the main thread's, as one service instance.
import { host } from '../../core/host.ts';
import { INSTRUMENTS, type Instrument } from '../../semconv/instruments.ts';
import { Labels } from '../../semconv/labels.ts';
import { now } from '../../support/clock.ts';
import type { Post } from '../export/parcels.ts';
import type { Counts, MetricCounts } from '../metrics/counts.ts';
import {
  openChannel,
  settingsOfThisThread,
  tell,
  TERMS,
  watchChildren,
  type RelayMessage,
  type RelayTerms,
  type WorkerNews,
} from './protocol.ts';
import * as threads from 'node:worker_threads';

interface WorkerAccount {
  readonly lineage: readonly number[];
  readonly series: { readonly instrument: Instrument; readonly counts: Counts; sum: number }[];
  openCalls: number;
}

/** A worker that is busy for longer loses its open calls. */
const MAX_WAIT_FOR_WORKERS_MS = 500;
const POLL_INTERVAL_MS = 2;
const INSTRUMENT_NAMED = new Map(Object.values(INSTRUMENTS).map((instrument) => [instrument.name, instrument]));
let channelCount = 0;

export class WorkerInbox {
  private readonly workers = new Map<number, WorkerAccount>();
  /** One for each worker, since on a shared one a sleeping worker would pile up all that the others say. */
  private readonly channels = new Set<threads.BroadcastChannel>();
  private readonly settings = settingsOfThisThread();

  constructor(
    private readonly counts: MetricCounts,
    private readonly post: Post,
    private readonly onSamples: () => void,
  ) {
    let next = this.openForNextWorker();
    watchChildren((threadId) => {
      const taken = next;
      next = this.openForNextWorker();
      return () => (this.close(taken), this.closeAccountsUnder(threadId));
    });
    host.installed(() => {
      for (const channel of this.channels) this.close(channel);
      threads.setEnvironmentData(TERMS, undefined);
    });
  }

  /** Takes in what is still waiting, at once. */
  collect(): void {
    for (const channel of this.channels) this.drain(channel);
  }

  /** Asks the workers that have open calls to end them, and blocks until they have. */
  collectLast(deadline: number): void {
    const isAnyBusy = (): boolean => (
      this.collect(),
      [...this.workers.values()].some(({ openCalls }) => openCalls > 0)
    );
    const waitUntil = now() + Math.min(MAX_WAIT_FOR_WORKERS_MS, (deadline - now()) / 2);
    if (isAnyBusy()) for (const channel of this.channels) tell(channel, { kind: 'process ending' });
    while (isAnyBusy() && now() < waitUntil)
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, POLL_INTERVAL_MS);
    for (const threadId of this.workers.keys()) this.closeAccountsUnder(threadId);
  }

  private openForNextWorker(): threads.BroadcastChannel {
    const channelName = `${TERMS}.${channelCount++}`;
    const channel = openChannel(channelName, (message) => this.take(message));
    this.channels.add(channel);
    threads.setEnvironmentData(TERMS, { ...this.settings, channelName, ancestors: [] } satisfies RelayTerms);
    return channel;
  }

  private drain(channel: threads.BroadcastChannel): void {
    const port = channel as unknown as threads.MessagePort;
    for (let next; (next = threads.receiveMessageOnPort(port));) this.take(next.message);
  }

  private close(channel: threads.BroadcastChannel): void {
    if (!this.channels.delete(channel)) return;
    this.drain(channel);
    channel.close();
  }

  private take(message: RelayMessage): void {
    if (message.kind === 'parcel') this.post(message.parcel);
    else if (message.kind === 'news') this.count(message);
    else if (message.kind === 'gone') this.closeAccountsUnder(message.threadId);
  }

  private count({ lineage, openCalls, named, samples }: WorkerNews): void {
    const threadId = lineage.at(-1)!;
    const worker = this.workers.get(threadId) ?? { lineage, series: [], openCalls };
    this.workers.set(threadId, Object.assign(worker, { openCalls }));
    for (const { instrument: name, attributes, hasWorked } of named) {
      const instrument = INSTRUMENT_NAMED.get(name)!;
      worker.series.push({
        instrument,
        counts: this.counts.series(instrument, Labels.of(attributes, hasWorked)),
        sum: 0,
      });
    }
    for (let at = 0; at < samples.length; at += 2) {
      // Unknown if the worker spoke after its account was closed.
      const series = worker.series[samples[at]!];
      if (!series) continue;
      series.sum += samples[at + 1]!;
      series.counts.record(samples[at + 1]!, threadId);
    }
    if (samples.length > 0) this.onSamples();
  }

  /** A thread that has ended has no open stream, and so no silence. */
  private closeAccountsUnder(ended: number): void {
    for (const [threadId, { lineage, series }] of this.workers) {
      if (!lineage.includes(ended)) continue;
      this.workers.delete(threadId);
      for (const { instrument, counts, sum } of series) {
        if (instrument === INSTRUMENTS.active && sum !== 0) counts.record(-sum);
        if (instrument === INSTRUMENTS.longestSilence) counts.record(0, threadId);
      }
      this.onSamples();
    }
  }
}
