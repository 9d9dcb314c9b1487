// A worker thread can be terminated without notice, so it hands its telemetry to the main thread as it goes.
import {
  BroadcastChannel,
  getEnvironmentData,
  isMainThread,
  receiveMessageOnPort,
  setEnvironmentData,
  type MessagePort,
} from 'node:worker_threads';
import type { Outbox, Parcel } from './sender-protocol.ts';

const CHANNEL = 'streamscope.relay';

/** The main thread sends with its own settings, so only a worker with the same ones may use it. */
function exportSettings(): string {
  return JSON.stringify(
    Object.entries(process.env)
      .filter(([name]) => /^OTEL_(EXPORTER_|\w+_EXPORTER$)/.test(name))
      .toSorted(),
  );
}

export function relayToMainThread(): Outbox | undefined {
  if (isMainThread || getEnvironmentData(CHANNEL) !== exportSettings()) return undefined;
  const channel = new BroadcastChannel(CHANNEL).unref();
  return {
    // oxlint-disable-next-line unicorn/require-post-message-target-origin -- not a window
    post: (parcel) => channel.postMessage({ ...parcel, body: parcel.body.slice() }),
    flush: async () => {},
    flushNow: () => {},
  };
}

/** Passes workers' parcels to `post`. Returns a function that passes on those still waiting, at once. */
export function receiveFromWorkers(post: (parcel: Parcel) => void): () => void {
  setEnvironmentData(CHANNEL, exportSettings());
  const channel = new BroadcastChannel(CHANNEL);
  channel.addEventListener('message', (event) => post((event as MessageEvent).data));
  channel.unref();
  const port = channel as unknown as MessagePort;
  return () => {
    for (let next = receiveMessageOnPort(port); next; next = receiveMessageOnPort(port)) post(next.message);
  };
}
