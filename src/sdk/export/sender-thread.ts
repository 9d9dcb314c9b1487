// The thread that does all OTLP traffic. Its sockets and timers never hold the process, and it runs on while the app's thread exits.
import { workerData } from 'node:worker_threads';
import { keepGrpcOffThePool } from './grpc-off-pool.ts';
import type { Signal } from './otlp-target.ts';
import { SendQueue } from './send-queue.ts';
import { CELL, MAX_QUEUED_BYTES, PHASE, type FromSender, type SenderData, type ToSender } from './sender-protocol.ts';
import { splitterOf } from './split.ts';
import { createSend } from './transport.ts';

const { port, cells, targets, installedAt, maxQueuedSpans, timeoutsMs } = workerData as SenderData;
const queues = new Map<Signal, SendQueue>();

function tell(message: FromSender): void {
  port.postMessage(message, []);
}

function queueOf(signal: Signal): SendQueue {
  let queue = queues.get(signal);
  if (!queue) {
    const target = targets[signal]!;
    const sender = { send: createSend(signal, target, installedAt), split: splitterOf(signal, target.protocol) };
    const limits = {
      maxBytes: MAX_QUEUED_BYTES[signal],
      maxSpans: maxQueuedSpans,
      // Metrics go one at a time, since back ends refuse samples that come out of order.
      concurrency: signal === 'metrics' ? 1 : 8,
      timeoutMs: timeoutsMs[signal],
    };
    queue = new SendQueue(sender, limits, (news) => tell({ ...news, signal }));
    queues.set(signal, queue);
  }
  return queue;
}

async function flush(number: number, timeoutMs: number): Promise<void> {
  await Promise.all([...queues.values()].map((queue) => queue.flush(timeoutMs)));
  tell({ kind: 'flushed', flush: number });
  Atomics.store(cells, CELL.flushed, Math.max(number, Atomics.load(cells, CELL.flushed)));
  Atomics.notify(cells, CELL.flushed);
}

function onMessage(message: ToSender): void {
  if ('flush' in message) return void flush(message.flush, message.timeoutMs);
  // If gRPC cannot be loaded just now, the thread dies here, and the next one gets this parcel.
  const queue = queueOf(message.signal);
  Atomics.add(cells, CELL.taken, 1);
  queue.add(message);
}

// A thread that started too late has been replaced, and must not send the same parcels.
if (Atomics.compareExchange(cells, CELL.phase, PHASE.starting, PHASE.running) === PHASE.starting) {
  process.on('exit', () => Atomics.store(cells, CELL.phase, PHASE.gone));
  keepGrpcOffThePool();
  port.on('message', onMessage);
}
