// The terminal report: a few lines per operation, and a summary by model at exit.
import type { Ending, Termination } from '../../core/ending.ts';
import type { Listener } from '../../core/host.ts';
import { asOperation, type CallView, type Ended, type OperationView } from '../../core/views.ts';
import { Gaps } from '../../meter/gaps.ts';
import { Totals } from '../../pricing/totals.ts';
import { printable } from '../../support/log.ts';
import { describeDelivery, warnIfBuffered } from './delivery.ts';
import { dollars, MARKS, milliseconds, plotGaps, plotShare, table } from './format.ts';
import { streamVerdict } from './verdict.ts';

interface ModelSummary {
  readonly endings: Record<Termination, number>;
  readonly ttfts: Gaps;
  readonly totals: Totals;
}

const MAX_MODELS = 50;
const MAX_TTFT_SAMPLES = 100_000;
const summaries = new Map<string, ModelSummary>();

export const reportListener: Listener = {
  callEnded(call) {
    if (call.settings.report !== 'terminal') return;
    addToSummary(call);
    if (!call.attempt) print(describeOperation(asOperation(call)));
  },
  operationEnded(operation) {
    if (operation.settings.report === 'terminal') print(describeOperation(operation));
  },
  requestServed(served) {
    if (served.delivery && served.settings.report === 'terminal') print(describeDelivery(served));
    warnIfBuffered(served);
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

function describeOperation(operation: OperationView): string[] {
  const { plan, attempts, totals } = operation;
  const { figures, gaps } = operation.response;
  const ending = operation.ending!;
  const lastCall = operation.attempt?.lastCall;
  const title = [plan.method, operation.taskType, lastCall?.request.model].filter(Boolean).join(' · ');
  const rows: [string, string][] = [];
  for (const { isFallback, afterFailureOf: from, plan: to } of attempts) {
    if (isFallback)
      rows.push(['fallback', `${from!.plan.alias} → ${to.alias}, after ${describeEnding(from!.ending!)}`]);
  }

  const refusals = lastCall?.refusals.map(({ status, errorType }) => status ?? errorType).join(', ');
  if (refusals) rows.push(['retries', `after ${refusals}`]);

  if (figures && gaps) {
    const { providerWaitMs: waitMs, consumerHoldMs: holdMs } = figures;
    rows.push(['TTFT', milliseconds(figures.ttftMs)]);
    // The call's is by arrival, so a slow consumer does not hide it.
    const stallMs = (lastCall?.response.figures ?? figures).provider.maxStallMs;
    const [p50, p99, stall] = [figures.p50Ms, figures.p99Ms, stallMs].map(milliseconds);
    if (gaps.count > 0) rows.push(['gaps', `${plotGaps(gaps)}  p50 ${p50}, p99 ${p99}, longest stall ${stall}`]);
    const verdict = figures.consumerBound ? '  (consumer-bound)' : '';
    const share = holdMs === undefined ? '' : ` ${plotShare(waitMs, holdMs)} consumer ${milliseconds(holdMs)}`;
    rows.push(['time', `waiting ${milliseconds(waitMs)}${share}${verdict}`]);
    const { bottleneck, localDelayMs, setUp } = figures;
    const { cause } = streamVerdict(bottleneck, { ...setUp, localDelayMs, maxStallMs: stallMs });
    rows.push(['verdict', `${bottleneck}: ${cause}`]);
  } else rows.push(['time', milliseconds(operation.endedAt - operation.startedAt)]);

  const { usage, cost } = totals;
  const tokens = usage && `${usage.input ?? '?'} in, ${usage.output ?? '?'} out${cost ? `, ${dollars(cost.usd)}` : ''}`;
  rows.push(['tokens', tokens ?? 'not reported']);
  const heading = `${MARKS[ending.termination]} ${title}: ${describeEnding(ending)}`;
  return [heading, ...rows.map(([label, text]) => `  ${label.padEnd(9)}${text}`)];
}

function addToSummary({ request, response: { reading, figures }, ending, cost, wasServed }: Ended<CallView>): void {
  const named = request.model ?? reading.model ?? '(unknown)';
  const model = summaries.has(named) || summaries.size < MAX_MODELS ? named : '(others)';
  const summary = summaries.get(model) ?? {
    endings: { complete: 0, aborted: 0, error: 0 },
    ttfts: new Gaps(),
    totals: new Totals(),
  };
  summaries.set(model, summary);
  summary.endings[ending.termination]++;
  summary.totals.add(reading.usage, cost, wasServed);
  const ttftMs = figures?.provider.ttftMs;
  if (ttftMs !== undefined && summary.ttfts.count < MAX_TTFT_SAMPLES) summary.ttfts.add(ttftMs);
}

function describeSummary(): string[] {
  const rows = [...summaries].map(([model, { endings, ttfts, totals }]) => {
    const ttft = ttfts.percentiles();
    const counts = [endings.complete, endings.aborted, endings.error].map(String);
    const tokens = [totals.usage?.input, totals.usage?.output].map((count) => String(count ?? '-'));
    const times = [ttft?.p50, ttft?.p99].map(milliseconds);
    const cost = `${totals.known && !totals.cost ? '≥' : ''}${dollars(totals.known?.usd)}`;
    return [printable(model), ...counts, ...times, ...tokens, cost];
  });
  const head = ['model', 'finished', 'cancelled', 'failed', 'TTFT p50', 'TTFT p99', 'tokens in', 'tokens out', 'cost'];
  return table([head, ...rows]);
}
