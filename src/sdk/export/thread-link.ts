import { MessageChannel, receiveMessageOnPort, Worker, type MessagePort } from 'node:worker_threads';
import { now } from '../../support/clock.ts';
import { causeOf } from './send-result.ts';
import { CELL, PHASE, type FromSender, type Parcel, type SenderConfig, type SenderData } from './sender-protocol.ts';

// The build puts the thread's bundled source here, so that it starts even inside an app's own bundle.
declare const BUNDLED_SENDER_THREAD: string;
/** How often a blocked flush looks whether the thread is still there. */
const WATCH_MS = 50;

interface ThreadListener {
  heard(message: FromSender): void;
  /** Called once, after the thread's last message. */
  died(cause: string, untaken: Parcel[], lostSpans: number): void;
}

/** One sender thread, and the spans that it has not yet sent. The constructor throws if Node will not start a thread. */
export class ThreadLink {
  private readonly cells = new Int32Array(new SharedArrayBuffer(4 * Object.keys(CELL).length));
  private readonly startedAt = now();
  private readonly port: MessagePort;
  private readonly worker: Worker;
  /** The thread gets copies, so that these can go to the next one if it dies before it takes them. */
  private readonly untaken: Parcel[] = [];
  private takenCount = 0;
  private owedSpans = 0;
  private isStopped = false;

  constructor(
    config: SenderConfig,
    env: NodeJS.ProcessEnv,
    private readonly listener: ThreadListener,
  ) {
    const { port1, port2 } = new MessageChannel();
    const workerData: SenderData = { ...config, port: port2, cells: this.cells, installedAt: __filename };
    // With its own stdio, the thread adds no listeners to the app's.
    const options = { eval: true, env, execArgv: [], stdout: true, stderr: true };
    try {
      this.worker = new Worker(BUNDLED_SENDER_THREAD, { ...options, workerData, transferList: [port2] });
    } catch (error) {
      port1.close();
      throw error;
    }
    this.worker.on('error', (error) => this.noteDeath(causeOf(error)));
    this.worker.on('exit', () => this.noteDeath('it stopped')).unref();
    this.port = port1;
    port1.on('message', (message: FromSender) => this.heard(message)).unref();
  }

  hand(parcel: Parcel): void {
    const body = new Uint8Array(parcel.body);
    this.forgetTaken();
    this.untaken.push(parcel);
    this.port.postMessage({ ...parcel, body }, [body.buffer]);
  }

  askToFlush(flush: number, timeoutMs: number): void {
    this.port.postMessage({ flush, timeoutMs: Math.max(0, timeoutMs) }, []);
  }

  /**
   * Blocks until that flush has finished. Node tells of a thread that could not start only through the event loop,
   * so one that is not running `startWithinMs` after its start is taken for dead.
   */
  waitFor(flush: number, deadline: number, startWithinMs: number): 'flushed' | 'late' | 'dead' {
    const { cells } = this;
    let last = Atomics.load(cells, CELL.flushed);
    while (last < flush && now() < deadline) {
      if (now() - this.startedAt > startWithinMs)
        Atomics.compareExchange(cells, CELL.phase, PHASE.starting, PHASE.gone);
      if (Atomics.load(cells, CELL.phase) === PHASE.gone) {
        this.noteDeath('it stopped');
        return 'dead';
      }
      Atomics.wait(cells, CELL.flushed, last, Math.min(WATCH_MS, deadline - now()));
      last = Atomics.load(cells, CELL.flushed);
    }
    this.hearAll();
    return last < flush ? 'late' : 'flushed';
  }

  stop(): void {
    this.isStopped = true;
    this.port.close();
    void this.worker.terminate();
  }

  private noteDeath(cause: string): void {
    if (this.isStopped) return;
    this.hearAll();
    this.forgetTaken();
    this.isStopped = true;
    this.port.close();
    this.listener.died(cause, this.untaken, this.owedSpans);
  }

  private hearAll(): void {
    const { port } = this;
    for (let next = receiveMessageOnPort(port); next; next = receiveMessageOnPort(port)) this.heard(next.message);
  }

  private heard(message: FromSender): void {
    this.forgetTaken();
    if ('spanCount' in message) this.owedSpans -= message.spanCount;
    if (message.kind === 'sent' && message.signal === 'traces') this.owedSpans -= message.rejected;
    this.listener.heard(message);
  }

  private forgetTaken(): void {
    const taken = Atomics.load(this.cells, CELL.taken);
    for (const { spanCount } of this.untaken.splice(0, taken - this.takenCount)) this.owedSpans += spanCount;
    this.takenCount = taken;
  }
}
