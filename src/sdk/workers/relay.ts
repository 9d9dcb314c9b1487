// A worker thread can be terminated or put to sleep without notice, so it hands over its telemetry as it goes.
import { host, type Listener } from '../../core/host.ts';
import type { Instrument } from '../../semconv/instruments.ts';
import type { Labels } from '../../semconv/labels.ts';
import { Recorder, type Series } from '../../semconv/recorder.ts';
import { coalesced } from '../../support/timers.ts';
import type { Outbox } from '../export/sender-protocol.ts';
import {
  openChannel,
  settingsOfThisThread,
  tell,
  TERMS,
  watchChildren,
  type RelayTerms,
  type SeriesName,
  type WorkerNews,
} from './protocol.ts';
import * as threads from 'node:worker_threads';

export interface Relay {
  readonly outbox: Outbox;
  /** Absent if the worker is a service of its own, whose metrics the main thread's must not take in. */
  readonly recorder: Recorder | undefined;
}

export function relayToMainThread(onProcessEnding: () => void): Relay | undefined {
  const terms = threads.getEnvironmentData(TERMS) as RelayTerms | undefined;
  const { exportSettings, resourceSettings } = settingsOfThisThread();
  if (threads.isMainThread || terms?.exportSettings !== exportSettings) return undefined;
  const lineage = [...terms.ancestors, threads.threadId];
  threads.setEnvironmentData(TERMS, { ...terms, ancestors: lineage });

  const channel = openChannel(terms.channelName, ({ kind }) => kind === 'process ending' && onProcessEnding());
  const news = new NewsWriter(lineage, (message) => tell(channel, message));
  host.installed(host.listen(news.listener));
  watchChildren((threadId) => () => tell(channel, { kind: 'gone', threadId }));
  return {
    recorder: terms.resourceSettings === resourceSettings ? news : undefined,
    outbox: {
      post: (parcel) => tell(channel, { kind: 'parcel', parcel: { ...parcel, body: new Uint8Array(parcel.body) } }),
      flush: async () => news.send(),
      flushNow: () => news.send(),
      close: () => {},
    },
  };
}

/** Collects a turn's samples into one message. */
class NewsWriter extends Recorder {
  readonly listener: Listener = {
    callStarted: () => this.countOpen(1),
    requestStarted: () => this.countOpen(1),
    requestServed: () => this.countOpen(-1),
    callEnded: () => this.countOpen(-1),
    callDelegated: () => this.countOpen(-1),
  };
  private readonly sendSoon = coalesced(() => this.send());
  private named: SeriesName[] = [];
  private samples: number[] = [];
  private seriesCount = 0;
  private openCalls = 0;

  constructor(
    private readonly lineage: readonly number[],
    private readonly post: (news: WorkerNews) => void,
  ) {
    super();
  }

  send(): void {
    const { lineage, openCalls, named, samples } = this;
    this.named = [];
    this.samples = [];
    this.post({ kind: 'news', lineage, openCalls, named, samples });
  }

  protected override create({ name }: Instrument, { attributes, hasWorked }: Labels): Series {
    const number = this.seriesCount++;
    this.named.push({ instrument: name, attributes, hasWorked });
    return { record: (value) => void (this.samples.push(number, value), this.sendSoon()) };
  }

  private countOpen(change: number): void {
    this.openCalls += change;
    this.sendSoon();
  }
}
