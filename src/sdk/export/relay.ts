// A worker thread can be terminated without notice, so it hands its telemetry to the main thread as it goes.
import * as threads from 'node:worker_threads';
import { host } from '../../core/host.ts';
import type { Outbox, Parcel } from './sender-protocol.ts';

const CHANNEL = 'streamscope.relay';

/** The main thread sends with its own settings, so only a worker with the same ones may use it. */
function exportSettings(): string {
  const entries = Object.entries(process.env).filter(([name]) => /^OTEL_(EXPORTER_|\w+_EXPORTER$)/.test(name));
  return JSON.stringify(entries.toSorted());
}

export function relayToMainThread(): Outbox | undefined {
  if (threads.isMainThread || threads.getEnvironmentData(CHANNEL) !== exportSettings()) return undefined;
  const channel = new threads.BroadcastChannel(CHANNEL).unref();
  return {
    // oxlint-disable-next-line unicorn/require-post-message-target-origin -- not a window
    post: (parcel) => channel.postMessage({ ...parcel, body: parcel.body.slice() }),
    flush: async () => {},
    flushNow: () => {},
    close: () => {},
  };
}

/** Passes workers' parcels to `post`. Returns a function that passes on those still waiting, at once. */
export function receiveFromWorkers(post: (parcel: Parcel) => void): () => void {
  threads.setEnvironmentData(CHANNEL, exportSettings());
  const channel = new threads.BroadcastChannel(CHANNEL);
  channel.addEventListener('message', (event) => post((event as MessageEvent).data));
  channel.unref();
  const port = channel as unknown as threads.MessagePort;
  let isOpen = true;
  host.installed(() => (collect(), (isOpen = false), channel.close()));
  function collect(): void {
    if (!isOpen) return;
    for (let next = threads.receiveMessageOnPort(port); next; next = threads.receiveMessageOnPort(port))
      post(next.message);
  }
  return collect;
}
