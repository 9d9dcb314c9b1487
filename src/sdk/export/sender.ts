import { cleanOtelVariables } from '../../config/environment.ts';
import { now } from '../../support/clock.ts';
import { warnOnce } from '../../support/log.ts';
import { outsideApp } from '../../support/timers.ts';
import { backoffMs } from './backoff.ts';
import type { ExportLog } from './export-log.ts';
import { KeptParcels } from './kept-parcels.ts';
import { causeOf } from './send-result.ts';
import type { FromSender, Outbox, Parcel, SenderConfig } from './sender-protocol.ts';
import { ThreadLink } from './thread-link.ts';

interface Flush {
  readonly deadline: number;
  startsLeft: number;
  finish(): void;
}

const RESTART_MS = [250, 30_000] as const;
const FLUSH_RESTART_MS = 100;
/** How many threads one flush tries. */
const FLUSH_STARTS = 3;
/** Far longer than a start takes, yet it leaves time at exit for another. */
const START_WITHIN_MS = 1000;

/** The app's end of the sender thread, which starts with the first parcel at the latest, and again after a failure. */
export class Sender implements Outbox {
  /** As it was at start-up, like the rest of the SDK's settings, and without the preloads. */
  private readonly env = { ...process.env, ...cleanOtelVariables(), NODE_OPTIONS: '' };
  private readonly flushes = new Map<number, Flush>();
  private readonly kept: KeptParcels;
  private flushCount = 0;
  private thread: ThreadLink | undefined;
  /** While this runs, a parcel starts no thread. */
  private pause: NodeJS.Timeout | undefined;
  private failures = 0;
  private hasNewParcels = false;
  private isStopped = false;

  /**
   * A thread's start leaves handles to close, and during `beforeExit` that makes Node emit the event again.
   * So the start waits: for the exit, or for the loop's next turn if the app goes on.
   */
  private readonly onBeforeExit = (): void => void (this.thread || this.pause || this.pauseFor(0));

  constructor(
    private readonly config: SenderConfig,
    private readonly log: ExportLog,
  ) {
    this.kept = new KeptParcels(config.maxQueuedSpans, (spanCount) => log.lost(spanCount));
    process.prependListener('beforeExit', this.onBeforeExit);
  }

  post(parcel: Parcel): void {
    this.log.posted(parcel);
    this.hasNewParcels = true;
    if (this.isStopped) return;
    if (this.thread) return this.thread.hand(parcel);
    this.kept.add(parcel);
    if (!this.pause) this.connect();
  }

  /** Starts the thread in a turn of its own, so that the first parcel's turn is not held up by that too. */
  prepare(): void {
    if (!this.pause && !this.isStopped && this.failures === 0) this.connect(true);
  }

  flush(timeoutMs: number): Promise<void> {
    return new Promise((resolve) => {
      if (!this.thread && this.kept.isEmpty) return resolve();
      const number = ++this.flushCount;
      const finish = (): void => (clearTimeout(timer), this.flushes.delete(number), resolve());
      // This timer also keeps the process alive while the app waits.
      const timer = setTimeout(finish, timeoutMs);
      this.flushes.set(number, { deadline: now() + timeoutMs, startsLeft: FLUSH_STARTS, finish });
      if (this.thread) this.thread.askToFlush(number, timeoutMs);
      else this.connect();
    });
  }

  flushNow(timeoutMs: number): void {
    if (!this.hasNewParcels) return;
    this.hasNewParcels = false;
    const deadline = now() + timeoutMs;
    let outcome = 'dead';
    this.log.beginClosing();
    for (let start = 0; start < FLUSH_STARTS && outcome === 'dead'; start++) {
      this.connect();
      if (!this.thread) continue;
      this.thread.askToFlush(++this.flushCount, deadline - now());
      outcome = this.thread.waitFor(this.flushCount, deadline, start === 0 ? START_WITHIN_MS : Infinity);
    }
    this.log.endClosing(outcome === 'late');
  }

  close(): void {
    this.isStopped = true;
    process.off('beforeExit', this.onBeforeExit);
    clearTimeout(this.pause);
    this.kept.takeAll();
    this.thread?.stop();
    this.thread = undefined;
    for (const flush of this.flushes.values()) flush.finish();
  }

  /** Starts a thread if there is none, and something for it to send. */
  private connect(isAhead: boolean = false): void {
    if (this.thread || (this.kept.isEmpty && !isAhead)) return;
    clearTimeout(this.pause);
    this.pause = undefined;
    const listener = { heard: this.heard.bind(this), died: this.died.bind(this) };
    try {
      this.thread = outsideApp(() => new ThreadLink(this.config, this.env, listener));
    } catch (error) {
      if (causeOf(error) !== 'ERR_ACCESS_DENIED') return this.died(causeOf(error), [], 0);
      warnOnce(`${failed('ERR_ACCESS_DENIED')}, so none will be sent. Run Node with --allow-worker.`);
      return this.close();
    }
    for (const parcel of this.kept.takeAll()) this.thread.hand(parcel);
    for (const [number, { deadline }] of this.flushes) this.thread.askToFlush(number, deadline - now());
  }

  private heard(message: FromSender): void {
    if (message.kind === 'flushed') return this.flushes.get(message.flush)?.finish();
    if (message.kind === 'sent') this.failures = 0;
    this.log.heard(message);
  }

  private died(cause: string, untaken: Parcel[], lostSpans: number): void {
    this.thread = undefined;
    this.log.lost(lostSpans);
    for (const parcel of untaken) this.kept.add(parcel);
    // One failure that cost nothing is not worth a warning.
    if (++this.failures >= 2 || lostSpans > 0)
      warnOnce(`${failed(cause)}. It is started again, and telemetry is kept for it, up to a limit.`, 'sender thread');
    for (const flush of this.flushes.values()) if (this.kept.isEmpty || --flush.startsLeft === 0) flush.finish();
    this.pauseFor(this.flushes.size > 0 ? FLUSH_RESTART_MS : backoffMs(this.failures, ...RESTART_MS));
  }

  private pauseFor(delayMs: number): void {
    const resume = (): void => ((this.pause = undefined), this.connect());
    clearTimeout(this.pause);
    this.pause = outsideApp(() => setTimeout(resume, delayMs).unref());
  }
}

function failed(cause: string): string {
  return `the thread that sends telemetry failed (${cause})`;
}
