// What worker threads and the main thread say to each other.
import type { Attributes } from '@opentelemetry/api';
import { BroadcastChannel } from 'node:worker_threads';
import { host } from '../../core/host.ts';
import { guarded } from '../../support/log.ts';
import { outsideApp } from '../../support/timers.ts';
import type { Parcel } from '../export/sender-protocol.ts';

export const CHANNEL = 'streamscope.relay';

/** What a worker inherits of the main thread. */
export interface RelayTerms {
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

export function openChannel(onMessage: (message: RelayMessage) => void): BroadcastChannel {
  const channel = outsideApp(() => new BroadcastChannel(CHANNEL));
  channel.addEventListener('message', (event) => guarded('relaying', () => onMessage((event as MessageEvent).data)));
  return channel.unref();
}

export function tell(channel: BroadcastChannel, message: RelayMessage): void {
  // oxlint-disable-next-line unicorn/require-post-message-target-origin -- not a window
  channel.postMessage(message);
}

/** The main thread sends and counts with its own settings, so only a worker with the same ones may use it. */
export function settingsOfThisThread(): Omit<RelayTerms, 'ancestors'> {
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

/** Only the thread that started a worker learns that it has ended. */
export function whenChildEnds(onEnded: (threadId: number) => void): void {
  function watch(worker: NodeJS.EventEmitter & { threadId: number }): void {
    const { threadId } = worker;
    worker.once('exit', () => onEnded(threadId));
  }
  process.on('worker', watch);
  host.installed(() => process.off('worker', watch));
}
