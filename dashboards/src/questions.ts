// What the dashboard shows: a row for each question that the engineer on call asks.
import type { Termination } from '../../src/core/ending.ts';
import { INSTRUMENTS } from '../../src/semconv/instruments.ts';
import { ATTR } from '../../src/semconv/names.ts';
import { appsFaults, providersFaults, whoseFault } from './blame.ts';
import { OF_MODEL, type Search } from './jaeger-links.ts';
import { bars, figure, heat, lines, type PanelBuilder } from './panels.ts';
import {
  buckets,
  callsFailedExcept,
  latest,
  match,
  narrow,
  percentile,
  samplesAbove,
  share,
  STALL_SECONDS,
  streamsWhere,
  streamsWithoutOutput,
  total,
} from './promql.ts';
import { ofAnyModel, type Slices } from './slices.ts';

export interface Question {
  readonly title: string;
  readonly panels: readonly PanelBuilder[];
}

const MODEL = ATTR.requestModel;
const OF_ERROR: Search = { title: 'These failures in Jaeger', sameAs: [MODEL, ATTR.errorType] };

const endedAs = (termination: Termination): string => match(ATTR.termination, '=', termination);

function overview({ wholeRange }: Slices): PanelBuilder[] {
  const shareEnded = (title: string, termination: Termination, description: string): PanelBuilder =>
    figure({
      title,
      description,
      unit: 'percentunit',
      query: share(streamsWhere(endedAs(termination), wholeRange)),
      search: { title: `${title} streams in Jaeger`, tags: { [ATTR.termination]: termination } },
    });
  return [
    figure({
      title: 'Streams',
      description: 'Provider streams that ended in the time range. A request with one fallback makes two.',
      unit: 'short',
      query: total(INSTRUMENTS.ended, wholeRange),
      search: { title: 'Traces in Jaeger' },
    }),
    figure({
      title: 'First token, p95',
      description: 'Over the time range, for all chosen models.',
      unit: 's',
      query: percentile(95, INSTRUMENTS.ttft, wholeRange),
    }),
    shareEnded('Failed', 'error', 'Provider errors, transport errors and truncation. Cancellations are not counted.'),
    shareEnded('Cancelled', 'aborted', 'Streams that the app or its user ended early.'),
    figure({
      title: 'Cost',
      description: 'Over the time range. Calls with no reported usage or no known price are left out.',
      unit: 'currencyUSD',
      query: total(INSTRUMENTS.cost, wholeRange),
    }),
    figure({
      title: 'Spans dropped',
      description: 'Spans that the service could not deliver, of any model. The figures here still count their calls.',
      unit: 'short',
      query: `${total(INSTRUMENTS.droppedSpans, ofAnyModel(wholeRange))} or vector(0)`,
    }),
  ];
}

function firstToken({ moving }: Slices): PanelBuilder[] {
  const legend = [MODEL, ATTR.taskType];
  return [
    ...[50, 95, 99].map((percent) =>
      lines({
        title: `Time to first token, p${percent}`,
        description: 'From opening the provider to its first output, by model and task. Estimated within a bucket.',
        unit: 's',
        query: percentile(percent, INSTRUMENTS.ttft, moving(...legend)),
        legend,
        search: OF_MODEL,
      }),
    ),
    lines({
      title: 'Streams with no output',
      description: 'Refused, failed or given up on before the first token. The percentiles cannot show these.',
      unit: 'percentunit',
      query: share(streamsWithoutOutput(moving(MODEL))),
      legend: [MODEL],
      search: OF_MODEL,
    }),
  ];
}

function stalls({ moving, perBar }: Slices): PanelBuilder[] {
  return [
    heat({
      title: 'Gaps between chunks',
      description: 'One sample per gap between output chunks. Gaps that a late consumer stretched are left out.',
      unit: 's',
      query: buckets(INSTRUMENTS.gap, perBar()),
      legend: ['le'],
    }),
    lines({
      title: 'Longest stall, p95',
      description: 'The provider: the longest wait for it in each stream, after the first output.',
      unit: 's',
      query: percentile(95, INSTRUMENTS.maxStall, moving(MODEL)),
      legend: [MODEL],
      search: OF_MODEL,
    }),
    lines({
      title: 'Stalled streams',
      description: `The provider: the share of streams with output in which it fell silent for over ${STALL_SECONDS} s.`,
      unit: 'percentunit',
      query: share(samplesAbove(STALL_SECONDS, INSTRUMENTS.maxStall, moving(MODEL))),
      legend: [MODEL],
      search: { title: 'Calls long enough to have stalled, in Jaeger', sameAs: [MODEL], minSeconds: STALL_SECONDS },
    }),
    lines({
      title: 'Consumer-bound streams',
      description: 'Your code: the share of streams whose chunks sat waiting for the app to read them.',
      unit: 'percentunit',
      query: share(streamsWhere(match(ATTR.consumerBound, '=', 'true'), moving(MODEL))),
      legend: [MODEL],
      search: { title: 'Consumer-bound streams in Jaeger', sameAs: [MODEL], tags: { [ATTR.consumerBound]: 'true' } },
    }),
  ];
}

function endings({ perBar, alive }: Slices): PanelBuilder[] {
  const byReason = (title: string, termination: Termination, description: string): PanelBuilder =>
    bars({
      title,
      description,
      unit: 'short',
      query: total(INSTRUMENTS.ended, narrow(perBar(ATTR.endReason), endedAs(termination))),
      legend: [ATTR.endReason],
      search: { title: 'Streams that ended this way, in Jaeger', sameAs: [ATTR.endReason] },
    });
  return [
    byReason('Finished streams', 'complete', 'The provider finished.'),
    byReason('Errors by reason', 'error', 'The provider or the network ended the stream.'),
    byReason('Cancellations by reason', 'aborted', 'The app ended the stream. A rise in abandoned suggests a leak.'),
    lines({
      title: 'Open streams',
      description: "As of each process's last export. A process that was killed drops out after two minutes.",
      unit: 'short',
      query: latest('sum', INSTRUMENTS.active, alive(MODEL)),
      legend: [MODEL],
    }),
  ];
}

function failures({ perBar }: Slices): PanelBuilder[] {
  const legend = [ATTR.providerName, MODEL, ATTR.errorType];
  return [
    bars({
      title: 'Failed calls',
      description: 'Streamed or not, by provider, model and error type. Cancellations are not counted.',
      unit: 'short',
      query: callsFailedExcept(['cancelled'], perBar(...legend)).part,
      legend,
      search: OF_ERROR,
    }),
    bars({
      title: 'Fallbacks',
      description: 'By the provider and model that failed. The trace shows which one served the request.',
      unit: 'short',
      query: total(INSTRUMENTS.fallbacks, perBar(...legend)),
      legend,
      search: OF_ERROR,
    }),
  ];
}

function spending({ moving, perBar }: Slices): PanelBuilder[] {
  const inputTokens = total(INSTRUMENTS.tokens, narrow(moving(MODEL), match(ATTR.tokenType, '=', 'input')));
  return [
    bars({
      title: 'Tokens',
      description: 'As the provider reported them. Input includes cached tokens, and output includes reasoning.',
      unit: 'short',
      query: total(INSTRUMENTS.tokens, perBar(MODEL, ATTR.tokenType)),
      legend: [MODEL, ATTR.tokenType],
      search: OF_MODEL,
    }),
    lines({
      title: 'Cache hit rate',
      description: "The share of input tokens read from the provider's cache. Absent if the provider does not say.",
      unit: 'percentunit',
      query: `${total(INSTRUMENTS.cacheReadTokens, moving(MODEL))} / (${inputTokens} > 0)`,
      legend: [MODEL],
      search: OF_MODEL,
    }),
    bars({
      title: 'Cost by model and task',
      description: 'Calls with no reported usage or no known price are left out.',
      unit: 'currencyUSD',
      query: total(INSTRUMENTS.cost, perBar(MODEL, ATTR.taskType)),
      legend: [MODEL, ATTR.taskType],
      search: OF_MODEL,
    }),
  ];
}

export function questions(slices: Slices): Question[] {
  return [
    { title: 'Whose fault is it?', panels: whoseFault(slices) },
    { title: 'Is it my app?', panels: appsFaults(slices) },
    { title: 'Is it the provider?', panels: providersFaults(slices) },
    { title: 'How did the whole time range go?', panels: overview(slices) },
    { title: 'How long do people wait for the first token?', panels: firstToken(slices) },
    { title: 'Do streams stall, and is it the provider or my code?', panels: stalls(slices) },
    { title: 'Do streams finish?', panels: endings(slices) },
    { title: 'Which provider is failing?', panels: failures(slices) },
    { title: 'What does it cost?', panels: spending(slices) },
  ];
}
