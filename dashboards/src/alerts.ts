import { INSTRUMENTS } from '../../src/semconv/instruments.ts';
import { ATTR } from '../../src/semconv/names.ts';
import {
  ALIVE,
  BLOCKED_SECONDS,
  callsFailedExcept,
  INSTANCE,
  label,
  latest,
  lessAppsFault,
  match,
  responsesBuffered,
  samplesAbove,
  SERVICE,
  SLOW_TTFT_SECONDS,
  STALL_SECONDS,
  streamsWhere,
  streamsWithoutOutput,
  triesRateLimited,
  type Dialect,
  type Portion,
  type Slice,
} from './promql.ts';

interface Rule {
  readonly alert: string;
  readonly expr: string;
  readonly for: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations: Readonly<Record<string, string>>;
}

type Severity = 'warning' | 'critical';

const LASTING = '5m';
/** With little traffic, one bad stream is a large share. */
const FEWEST_AFFECTED = 3;
const HUNG_SECONDS = 60;
/** Shorter than `LASTING`, because Node's fetch gives up on a silent response after five minutes. */
const HUNG_LASTING = '2m';

const recent = (dialect: Dialect, ...by: string[]): Slice => ({
  dialect,
  where: [],
  window: '5m',
  by: [SERVICE, ...by],
});

function over(limit: number, { part, whole }: Portion): string {
  return `(${part} >= ${FEWEST_AFFECTED})\n/ ${whole}\n> ${limit}`;
}

function subjectOf({ by }: Slice): string {
  const [service, ...rest] = by.map((attribute) => `{{ $labels.${label(attribute)} }}`);
  return `${service}, ${rest.join(' ')}`;
}

function shareRule(slice: Slice, alert: string, severity: Severity, expr: string, what: string): Rule {
  const summary = `${subjectOf(slice)}: {{ $value | humanizePercentage }} of ${what}.`;
  return { alert, expr, for: LASTING, labels: { severity }, annotations: { summary } };
}

function hungRule(slice: Slice): Rule {
  return {
    alert: 'LlmStreamsHung',
    expr: `${latest('max', INSTRUMENTS.longestSilence, { ...slice, window: ALIVE })} > ${HUNG_SECONDS}`,
    for: HUNG_LASTING,
    labels: { severity: 'warning' },
    annotations: {
      summary: `${subjectOf(slice)}: an open stream has been silent for {{ $value | humanizeDuration }}.`,
    },
  };
}

function providersRules(dialect: Dialect): Rule[] {
  const model = recent(dialect, ATTR.providerName, ATTR.requestModel);
  const limited = over(0.1, triesRateLimited(model));
  // The wait for a first token includes a client's pauses between tries.
  const slow = `(${over(0.05, samplesAbove(SLOW_TTFT_SECONDS, INSTRUMENTS.ttft, model))})\nunless (${limited})`;
  // When a provider hangs and people give up, there is no TTFT sample and no error.
  const missing = over(0.25, lessAppsFault(streamsWithoutOutput(model), ['cancelled', 'timeout'], model));
  const stalled = over(0.05, samplesAbove(STALL_SECONDS, INSTRUMENTS.maxStall, model));
  const failed = over(0.05, lessAppsFault(callsFailedExcept(['cancelled', 'truncated'], model), ['timeout'], model));
  const truncated = over(0.01, streamsWhere(match(ATTR.endReason, '=', 'truncated'), model));
  return [
    shareRule(model, 'LlmFirstTokenSlow', 'warning', slow, `first tokens took over ${SLOW_TTFT_SECONDS} s`),
    shareRule(model, 'LlmFirstTokenMissing', 'critical', missing, 'streams ended with no output'),
    shareRule(model, 'LlmStreamsStalling', 'warning', stalled, `streams stalled for over ${STALL_SECONDS} s`),
    shareRule(model, 'LlmCallsFailing', 'critical', failed, 'calls failed'),
    shareRule(model, 'LlmStreamsTruncated', 'critical', truncated, 'streams were cut short'),
    shareRule(model, 'LlmRateLimited', 'warning', limited, 'tries met a rate limit'),
    hungRule(model),
  ];
}

function appsRules(dialect: Dialect): Rule[] {
  const route = recent(dialect, ATTR.httpRoute);
  const instance = recent(dialect, INSTANCE);
  const buffered = over(0.05, responsesBuffered(route));
  const blocked = over(0.05, samplesAbove(BLOCKED_SECONDS, INSTRUMENTS.localDelay, instance));
  return [
    shareRule(route, 'LlmResponsesBuffered', 'warning', buffered, 'streamed responses were held back'),
    shareRule(
      instance,
      'LlmProcessBlocked',
      'warning',
      blocked,
      `streams lost over ${BLOCKED_SECONDS} s to a busy process`,
    ),
  ];
}

export function buildAlerts(dialect: Dialect): { groups: { name: string; rules: Rule[] }[] } {
  return { groups: [{ name: 'streamscope', rules: [...providersRules(dialect), ...appsRules(dialect)] }] };
}
