import { ROOT_CONTEXT } from '@opentelemetry/api';
import { clearTimeout, setTimeout } from 'node:timers';
import { MessageChannel, receiveMessageOnPort, Worker, type MessagePort } from 'node:worker_threads';
import { cleanOtelVariables } from '../../config/environment.ts';
import { now } from '../../support/clock.ts';
import { warnOnce } from '../../support/log.ts';
import { runIn } from '../../support/otel.ts';
import type { ExportLog } from './export-log.ts';
import type { FromSender, Outbox, Parcel, SenderConfig, SenderData } from './sender-protocol.ts';

// The build puts the thread's bundled source here, so that it starts even inside an app's own bundle.
declare const BUNDLED_SENDER_THREAD: string;
const MAX_EARLY_PARCELS = 4;

/** The app's end of the sender thread, which starts with the first parcel. */
export class Sender implements Outbox {
  /** As it was at start-up, like the rest of the SDK's settings, and without the preloads. */
  private readonly env = { ...process.env, ...cleanOtelVariables(), NODE_OPTIONS: '' };
  private readonly flushed = new Int32Array(new SharedArrayBuffer(4));
  private readonly flushWaiters = new Map<number, () => void>();
  /** Posted before the thread has started. */
  private readonly early: Parcel[] = [];
  private flushCount = 0;
  private port: MessagePort | undefined;
  private worker?: Worker;
  private isStopped = false;

  constructor(
    private readonly config: SenderConfig,
    private readonly log: ExportLog,
  ) {}

  post(parcel: Parcel): void {
    this.log.posted(parcel);
    if (this.port || this.early.length >= MAX_EARLY_PARCELS)
      this.connect()?.postMessage(parcel, [parcel.body.buffer as ArrayBuffer]);
    // Starting a thread during `beforeExit` would make the app see that event twice. A timer that holds nothing does not.
    else if (this.early.push(parcel) === 1) setTimeout(() => this.connect()).unref();
  }

  flush(timeoutMs: number): Promise<void> {
    return new Promise((resolve) => {
      const port = this.connect();
      if (!port) return resolve();
      const flush = this.askToFlush(port);
      const finish = (): void => {
        clearTimeout(timer);
        this.flushWaiters.delete(flush);
        resolve();
      };
      // This timer also keeps the process alive while the app waits.
      const timer = setTimeout(finish, timeoutMs);
      this.flushWaiters.set(flush, finish);
    });
  }

  flushNow(timeoutMs: number): void {
    const { flushed, log } = this;
    const deadline = now() + timeoutMs;
    const port = this.connect();
    let timedOut = false;
    log.beginClosing();
    if (port) {
      const flush = this.askToFlush(port);
      for (let last = Atomics.load(flushed, 0); last < flush && !timedOut; last = Atomics.load(flushed, 0)) {
        timedOut = Atomics.wait(flushed, 0, last, deadline - now()) === 'timed-out';
      }
      for (let next = receiveMessageOnPort(port); next; next = receiveMessageOnPort(port)) this.heard(next.message);
    }
    log.endClosing(timedOut);
  }

  close(): void {
    this.isStopped = true;
    this.port = undefined;
    void this.worker?.terminate();
  }

  /** The thread's port, if anything has been posted. */
  private connect(): MessagePort | undefined {
    if (this.early.length > 0 && !this.isStopped) this.port = runIn(ROOT_CONTEXT, () => this.startThread());
    for (const parcel of this.early.splice(0)) this.port?.postMessage(parcel, []);
    return this.port;
  }

  private askToFlush(port: MessagePort): number {
    port.postMessage({ flush: ++this.flushCount }, []);
    return this.flushCount;
  }

  private heard(message: FromSender): void {
    if (message.kind === 'flushed') this.flushWaiters.get(message.flush)?.();
    else this.log.heard(message);
  }

  private startThread(): MessagePort | undefined {
    const { port1, port2 } = new MessageChannel();
    const workerData: SenderData = { ...this.config, port: port2, flushed: this.flushed, installedAt: __filename };
    try {
      // With its own stdio, the thread adds no listeners to the app's.
      const options = { eval: true, env: this.env, execArgv: [], stdout: true, stderr: true };
      this.worker = new Worker(BUNDLED_SENDER_THREAD, { ...options, workerData, transferList: [port2] });
      this.worker.on('error', (error) => this.giveUp(error)).unref();
    } catch (error) {
      return void this.giveUp(error);
    }
    port1.on('message', (message: FromSender) => this.heard(message)).unref();
    return port1;
  }

  private giveUp(error: unknown): void {
    const { code, name } = error as NodeJS.ErrnoException;
    const advice = code === 'ERR_ACCESS_DENIED' ? ' Run Node with --allow-worker.' : '';
    warnOnce(`the thread that sends telemetry failed (${code ?? name}), so none will be sent.${advice}`);
    this.close();
  }
}
