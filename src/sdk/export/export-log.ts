import { warn } from '../../support/log.ts';
import { displayUrl, type Signal } from './otlp-target.ts';
import type { QueueNews } from './send-queue.ts';
import type { Parcel, SenderConfig } from './sender-protocol.ts';

const REPEAT_AFTER_MS = 600_000;
const ADVICE = 'Check OTEL_EXPORTER_OTLP_ENDPOINT, or run "streamscope doctor".';

/** Counts what is sent and lost, and says so once per outage. */
export class ExportLog {
  private unsettledSpans = 0;
  private unreportedDrops = 0;
  private readonly warnedAt = new Map<string, number>();
  private dropsReportedAt = -Infinity;
  /** While the process ends, trouble is held back, to be told in one line with what it cost. */
  private isClosing = false;
  private lastTrouble: { signal: Signal; cause: string } | undefined;

  constructor(
    private readonly targets: SenderConfig['targets'],
    private readonly countDropped: (spanCount: number) => void,
  ) {}

  posted({ spanCount }: Parcel): void {
    this.unsettledSpans += spanCount;
  }

  heard(news: QueueNews & { signal: Signal }): void {
    if (news.kind !== 'unreachable') this.unsettledSpans -= news.spanCount;
    if (news.kind === 'sent') return void (news.signal === 'traces' && this.reportDrops());
    if (news.kind === 'dropped' && news.spanCount > 0) {
      this.unreportedDrops += news.spanCount;
      this.countDropped(news.spanCount);
    }
    if (!this.lastTrouble || news.signal === 'traces') this.lastTrouble = news;
    if (this.isClosing) return;
    const outlook =
      news.kind === 'dropped' && news.wasRefused
        ? 'What it refuses is dropped.'
        : 'Telemetry is kept, up to a limit, and sent when it can be.';
    this.warnOfTrouble(news.signal, news.cause, outlook);
  }

  beginClosing(): void {
    this.isClosing = true;
    this.lastTrouble = undefined;
  }

  endClosing(timedOut: boolean): void {
    const lost = this.unsettledSpans + this.unreportedDrops;
    const signal = lost > 0 || !this.targets.metrics ? 'traces' : 'metrics';
    const trouble = timedOut ? ({ signal, cause: 'no answer in time' } as const) : this.lastTrouble;
    const count = lost > 0 ? `${spans(lost)} not delivered.` : '';
    const isTold =
      trouble &&
      (timedOut || lost > 0 || trouble.signal !== 'traces') &&
      this.warnOfTrouble(trouble.signal, trouble.cause, count);
    if (!isTold && count) warn(count);
    this.unreportedDrops = 0;
    this.isClosing = false;
  }

  private reportDrops(): void {
    if (this.unreportedDrops === 0 || this.isClosing || Date.now() - this.dropsReportedAt < REPEAT_AFTER_MS) return;
    warn(`spans are being delivered again; ${spans(this.unreportedDrops)} dropped.`);
    this.unreportedDrops = 0;
    this.dropsReportedAt = Date.now();
  }

  /** All signals usually share one collector, and so one warning. */
  private warnOfTrouble(signal: Signal, cause: string, outlook: string): boolean {
    const url = displayUrl(this.targets[signal]?.url ?? '');
    const collector = url.replace(/\/v1\/\w+$/, '');
    if (Date.now() - (this.warnedAt.get(collector) ?? -Infinity) < REPEAT_AFTER_MS) return false;
    this.warnedAt.set(collector, Date.now());
    warn([`cannot send ${signal} to ${url} (${cause}).`, outlook, ADVICE].filter(Boolean).join(' '));
    return true;
  }
}

function spans(count: number): string {
  return count === 1 ? '1 span was' : `${count} spans were`;
}
