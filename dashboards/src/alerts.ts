import { INSTRUMENTS } from '../../src/semconv/instruments.ts';
import { ATTR } from '../../src/semconv/names.ts';
import {
  callsFailedExcept,
  label,
  match,
  samplesAbove,
  SERVICE,
  SLOW_TTFT_SECONDS,
  STALL_SECONDS,
  streamsWhere,
  streamsWithoutOutput,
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

const RECENT: Slice = { where: [], window: '5m', by: [SERVICE, ATTR.providerName, ATTR.requestModel] };
const LASTING = '5m';
/** With little traffic, one bad stream is a large share. */
const FEWEST_AFFECTED = 3;

function rule(alert: string, severity: string, limit: number, { part, whole }: Portion, what: string): Rule {
  const [service, provider, model] = RECENT.by.map((attribute) => `{{ $labels.${label(attribute)} }}`);
  return {
    alert,
    expr: `(${part} >= ${FEWEST_AFFECTED})\n/ ${whole}\n> ${limit}`,
    for: LASTING,
    labels: { severity },
    annotations: { summary: `${service}, ${provider} ${model}: {{ $value | humanizePercentage }} of ${what}.` },
  };
}

export function buildAlerts(): { groups: { name: string; rules: Rule[] }[] } {
  const slow = samplesAbove(SLOW_TTFT_SECONDS, INSTRUMENTS.ttft, RECENT);
  const stalled = samplesAbove(STALL_SECONDS, INSTRUMENTS.maxStall, RECENT);
  const failed = callsFailedExcept(['cancelled', 'truncated'], RECENT);
  const truncated = streamsWhere(match(ATTR.endReason, '=', 'truncated'), RECENT);
  const rules = [
    rule('LlmFirstTokenSlow', 'warning', 0.05, slow, `first tokens took over ${SLOW_TTFT_SECONDS} s`),
    // When a provider hangs and people give up, there is no TTFT sample and no error.
    rule('LlmFirstTokenMissing', 'critical', 0.25, streamsWithoutOutput(RECENT), 'streams ended with no output'),
    rule('LlmStreamsStalling', 'warning', 0.05, stalled, `streams stalled for over ${STALL_SECONDS} s`),
    rule('LlmCallsFailing', 'critical', 0.05, failed, 'calls failed'),
    rule('LlmStreamsTruncated', 'critical', 0.01, truncated, 'streams were cut short'),
  ];
  return { groups: [{ name: 'streamscope', rules }] };
}
