// The terminal report: a few lines per operation, and a summary by model at exit.
import { settings } from '../../config/settings.ts';
import type { Call } from '../../core/call.ts';
import type { Ending, Termination } from '../../core/ending.ts';
import type { Listener } from '../../core/host.ts';
import type { Operation } from '../../core/operation.ts';
import { Totals } from '../../pricing/totals.ts';
import { Gaps } from '../../meter/gaps.ts';
import { printable } from '../../support/log.ts';
import { dollars, milliseconds, plotGaps, plotShare, table } from './format.ts';

interface ModelSummary {
  readonly endings: Record<Termination, number>;
  readonly ttfts: Gaps;
  readonly totals: Totals;
}

const MARKS: Readonly<Record<Termination, string>> = { complete: '✔', aborted: '■', error: '✖' };
const MAX_MODELS = 50;
const MAX_TTFT_SAMPLES = 100_000;
const summaries = new Map<string, ModelSummary>();

export const reportListener: Listener = {
  callEnded(call) {
    if (settings().report === 'terminal' && call.kind !== 'hollow') addToSummary(call);
  },
  operationEnded(operation) {
    if (settings().report === 'terminal') print(describeOperation(operation));
  },
  processEnding() {
    if (summaries.size > 0) print(describeSummary());
    summaries.clear();
  },
};

function print(lines: string[]): void {
  console.error('%s\n', lines.map(printable).join('\n'));
}

function describeEnding({ termination, reason, failure }: Ending): string {
  return termination === 'error' && reason !== 'truncated'
    ? `${reason} (${[failure?.type, failure?.status].filter(Boolean).join(' ')})`
    : reason;
}

function describeOperation(operation: Operation): string[] {
  const { plan, attempts, totals, delivery } = operation;
  const { figures, meter } = delivery;
  const ending = operation.ending!;
  const title = [plan.method, plan.taskType, operation.attempt?.lastCall.request.model].filter(Boolean).join(' · ');
  const rows: [string, string][] = attempts
    .filter((attempt) => attempt.isFallback)
    .map(({ afterFailureOf: from, plan: to }) => [
      'fallback',
      `${from!.plan.alias} → ${to.alias}, after ${describeEnding(from!.ending!)}`,
    ]);

  if (figures && meter) {
    const { providerWaitMs: waitMs, consumerHoldMs: holdMs } = figures;
    rows.push(['TTFT', milliseconds(figures.ttftMs)]);
    if (meter.gaps.count > 0) {
      rows.push([
        'gaps',
        `${plotGaps(meter.gaps)}  p50 ${milliseconds(figures.p50Ms)}, p99 ${milliseconds(figures.p99Ms)}, longest stall ${milliseconds(figures.maxStallMs)}`,
      ]);
    }
    const verdict = figures.consumerBound ? '  (consumer-bound)' : '';
    const share = holdMs === undefined ? '' : ` ${plotShare(waitMs, holdMs)} consumer ${milliseconds(holdMs)}`;
    rows.push(['time', `provider ${milliseconds(waitMs)}${share}${verdict}`]);
  } else rows.push(['time', milliseconds(operation.latencyMs)]);

  const { usage, cost } = totals;
  rows.push([
    'tokens',
    usage
      ? `${usage.input ?? '?'} in, ${usage.output ?? '?'} out${cost ? `, ${dollars(cost.usd)}` : ''}`
      : 'not reported',
  ]);
  return [
    `${MARKS[ending.termination]} ${title}: ${describeEnding(ending)}`,
    ...rows.map(([label, text]) => `  ${label.padEnd(9)}${text}`),
  ];
}

function addToSummary({ request, reading, ending, figures, meter, cost }: Call): void {
  const named = request.model ?? reading.model ?? '(unknown)';
  const model = summaries.has(named) || summaries.size < MAX_MODELS ? named : '(others)';
  const summary = summaries.get(model) ?? {
    endings: { complete: 0, aborted: 0, error: 0 },
    ttfts: new Gaps(),
    totals: new Totals(),
  };
  summaries.set(model, summary);
  summary.endings[ending!.termination]++;
  summary.totals.add(reading.usage, cost);
  if (figures?.ttftMs !== undefined && !meter?.ttftInflated && summary.ttfts.count < MAX_TTFT_SAMPLES)
    summary.ttfts.add(figures.ttftMs, false);
}

function describeSummary(): string[] {
  const rows = [...summaries].map(([model, { endings, ttfts, totals }]) => {
    const ttft = ttfts.percentiles();
    const counts = [endings.complete, endings.aborted, endings.error].map(String);
    const tokens = [totals.usage?.input, totals.usage?.output].map((count) => String(count ?? '-'));
    return [
      printable(model),
      ...counts,
      milliseconds(ttft?.p50),
      milliseconds(ttft?.p99),
      ...tokens,
      dollars(totals.cost?.usd),
    ];
  });
  return table([
    ['model', 'finished', 'cancelled', 'failed', 'TTFT p50', 'TTFT p99', 'tokens in', 'tokens out', 'cost'],
    ...rows,
  ]);
}
