import { now } from '../../support/clock.ts';
import { warn } from '../../support/log.ts';
import { displayUrl, type Signal } from './otlp-target.ts';
import type { QueueNews } from './send-queue.ts';
import type { Parcel, SenderConfig } from './sender-protocol.ts';

const REPEAT_AFTER_MS = 600_000;
const ITEMS: Readonly<Record<Signal, string>> = { traces: 'span', metrics: 'metric point', logs: 'log record' };
const ADVICE = 'Check OTEL_EXPORTER_OTLP_ENDPOINT, or run "streamscope doctor".';

/** Counts what is sent and lost, and says so once per outage. */
export class ExportLog {
  private unsettledSpans = 0;
  private unreportedDrops = 0;
  private readonly warnedAt = new Map<string, number>();
  /** While the process ends, trouble is held back, to be told in one line with what it cost. */
  private closing: Map<Signal, { cause: string; isDropped: boolean }> | undefined;

  constructor(
    private readonly targets: SenderConfig['targets'],
    private readonly countDropped: (spanCount: number) => void,
  ) {}

  posted({ spanCount }: Parcel): void {
    this.unsettledSpans += spanCount;
  }

  heard(news: QueueNews & { signal: Signal }): void {
    const { signal } = news;
    if (news.kind === 'sent') return this.sent(signal, news.spanCount, news.rejected);
    const isDropped = news.kind === 'dropped';
    if (isDropped) this.lost(news.spanCount);
    if (this.closing) return void this.closing.set(signal, { cause: news.cause, isDropped });
    const outlook =
      isDropped && news.wasRefused
        ? 'What it refuses is dropped.'
        : 'Telemetry is kept, up to a limit, and sent when it can be.';
    this.warnOfTrouble(signal, news.cause, outlook);
  }

  lost(spanCount: number): void {
    if (spanCount === 0) return;
    this.unsettledSpans -= spanCount;
    this.unreportedDrops += spanCount;
    this.countDropped(spanCount);
  }

  beginClosing(): void {
    this.closing = new Map();
  }

  /** One exit may close several times. Each span is reported once. */
  endClosing(timedOut: boolean): void {
    const lost = this.unsettledSpans + this.unreportedDrops;
    const count = lost > 0 ? `${spans(lost)} not delivered.` : '';
    const troubled = [...(this.closing?.keys() ?? [])].find((signal) => signal !== 'traces');
    const signal = lost > 0 ? 'traces' : (troubled ?? (this.targets.metrics ? 'metrics' : 'traces'));
    const cause = this.closing?.get(signal)?.cause ?? (timedOut ? 'no answer in time' : undefined);
    const isTold = cause !== undefined && this.warnOfTrouble(signal, cause, count);
    if (!isTold && count) warn(count);
    this.unsettledSpans = this.unreportedDrops = 0;
    this.closing = undefined;
  }

  private sent(signal: Signal, spanCount: number, rejected: number): void {
    this.unsettledSpans -= spanCount;
    // No warning is needed for a failure that later tries made good.
    if (!this.closing?.get(signal)?.isDropped) this.closing?.delete(signal);
    if (rejected === 0) return void (signal === 'traces' && this.reportDrops());
    if (signal === 'traces') this.lost(rejected);
    if (!this.isDue(`rejected ${signal}`)) return;
    const items = `${rejected} ${ITEMS[signal]}${rejected === 1 ? '' : 's'}`;
    warn(`${this.urlOf(signal)} rejected ${items} of a batch. What it rejects is dropped; its own log may say why.`);
  }

  private reportDrops(): void {
    if (this.unreportedDrops === 0 || this.closing || !this.isDue('drops')) return;
    warn(`spans are being delivered again; ${spans(this.unreportedDrops)} dropped.`);
    this.unreportedDrops = 0;
  }

  /** All signals usually share one collector, and so one warning. */
  private warnOfTrouble(signal: Signal, cause: string, outlook: string): boolean {
    const url = this.urlOf(signal);
    if (!this.isDue(url.replace(/\/v1\/\w+$/, ''))) return false;
    warn([`cannot send ${signal} to ${url} (${cause}).`, outlook, ADVICE].filter(Boolean).join(' '));
    return true;
  }

  private urlOf(signal: Signal): string {
    return displayUrl(this.targets[signal]?.url ?? '');
  }

  /** True once per topic in each `REPEAT_AFTER_MS`. */
  private isDue(topic: string): boolean {
    if (now() - (this.warnedAt.get(topic) ?? -Infinity) < REPEAT_AFTER_MS) return false;
    this.warnedAt.set(topic, now());
    return true;
  }
}

function spans(count: number): string {
  return count === 1 ? '1 span was' : `${count} spans were`;
}
