// What worker threads and the main thread say to each other.
import type { Attributes } from '@opentelemetry/api';
import { BroadcastChannel, type Worker } from 'node:worker_threads';
import { host } from '../../core/host.ts';
import { listenTo } from '../../support/channels.ts';
import { guarded } from '../../support/log.ts';
import { outsideApp } from '../../support/timers.ts';
import type { Parcel } from '../export/sender-protocol.ts';

/** The key of the environment data that holds the terms. */
export const TERMS = 'streamscope.relay';
const ENDED_THREAD_ID = -1;

/** What a worker inherits of the main thread. */
export interface RelayTerms {
  /** Shared only with the worker's own descendants. */
  readonly channelName: string;
  readonly exportSettings: string;
  readonly resourceSettings: string;
  /** The ids of the workers that it descends from. They take it with them when they end. */
  readonly ancestors: readonly number[];
}

export interface SeriesName {
  readonly instrument: string;
  readonly attributes: Attributes;
  readonly hasWorked: boolean;
}

export interface WorkerNews {
  readonly kind: 'news';
  /** The worker's own id comes last. */
  readonly lineage: readonly number[];
  readonly openCalls: number;
  /** Series are numbered in the order in which they are named. */
  readonly named: readonly SeriesName[];
  /** Pairs of a series' number and a value. */
  readonly samples: readonly number[];
}

export type RelayMessage =
  | WorkerNews
  | { readonly kind: 'parcel'; readonly parcel: Parcel }
  | { readonly kind: 'gone'; readonly threadId: number }
  | { readonly kind: 'process ending' };

export function openChannel(name: string, onMessage: (message: RelayMessage) => void): BroadcastChannel {
  const channel = outsideApp(() => new BroadcastChannel(name));
  channel.addEventListener('message', (event) => guarded('relaying', () => onMessage((event as MessageEvent).data)));
  return channel.unref();
}

export function tell(channel: BroadcastChannel, message: RelayMessage): void {
  // oxlint-disable-next-line unicorn/require-post-message-target-origin -- not a window
  channel.postMessage(message);
}

/** The main thread sends and counts with its own settings, so only a worker with the same ones may use it. */
export function settingsOfThisThread(): Pick<RelayTerms, 'exportSettings' | 'resourceSettings'> {
  const matching = (names: RegExp): string =>
    JSON.stringify(
      Object.entries(process.env)
        .filter(([name]) => names.test(name))
        .toSorted(),
    );
  return {
    exportSettings: matching(/^OTEL_(EXPORTER_|\w+_EXPORTER$)/),
    resourceSettings: matching(/^OTEL_(SERVICE_NAME|RESOURCE_ATTRIBUTES)$/),
  };
}

/** Only the thread that started a worker learns that it has ended. `onStarted` gives what to do then. */
export function watchChildren(onStarted: (threadId: number) => () => void): void {
  const running = new Map<Worker, () => void>();
  function noteEnd(worker: Worker): void {
    const onEnded = running.get(worker);
    if (running.delete(worker)) guarded('noting the end of a worker', onEnded!);
  }
  // Node publishes this from the constructor, so before the app can start another worker.
  function watch({ worker }: { worker: Worker }): void {
    // A pool may remove all of a worker's listeners before it terminates it.
    for (const earlier of running.keys()) if (earlier.threadId === ENDED_THREAD_ID) noteEnd(earlier);
    guarded('watching a worker', () => running.set(worker, onStarted(worker.threadId)));
    worker.once('exit', () => noteEnd(worker));
  }
  host.installed(listenTo('worker_threads', watch));
}
