// The thread that does all OTLP traffic. Its sockets and timers never hold the process, and it runs on while the app's thread exits.
import { workerData } from 'node:worker_threads';
import type { Signal } from './otlp-target.ts';
import { SendQueue } from './send-queue.ts';
import type { FromSender, SenderData, ToSender } from './sender-protocol.ts';
import { createSend } from './transport.ts';

const MIB = 1024 * 1024;
const MAX_BYTES: Readonly<Record<Signal, number>> = { traces: 64 * MIB, metrics: 8 * MIB, logs: 8 * MIB };

const { port, flushed, targets, installedAt, maxQueuedSpans, exportTimeoutMs } = workerData as SenderData;
const queues = new Map<Signal, SendQueue>();

function tell(message: FromSender): void {
  port.postMessage(message, []);
}

function queueOf(signal: Signal): SendQueue {
  let queue = queues.get(signal);
  if (!queue) {
    // Metrics go one at a time, since back ends refuse samples that come out of order.
    const limits = { maxBytes: MAX_BYTES[signal], maxSpans: maxQueuedSpans, concurrency: signal === 'metrics' ? 1 : 8 };
    queue = new SendQueue(createSend(signal, targets[signal]!, installedAt, exportTimeoutMs), limits, (news) =>
      tell({ ...news, signal }),
    );
    queues.set(signal, queue);
  }
  return queue;
}

async function flush(number: number): Promise<void> {
  await Promise.all([...queues.values()].map((queue) => queue.flush()));
  tell({ kind: 'flushed', flush: number });
  Atomics.store(flushed, 0, Math.max(number, Atomics.load(flushed, 0)));
  Atomics.notify(flushed, 0);
}

port.on('message', (message: ToSender) => {
  if ('flush' in message) void flush(message.flush);
  else queueOf(message.signal).add(message);
});
