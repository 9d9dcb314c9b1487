// How the list and the request's page both show a row's figures.
import type { JSX } from 'preact';
import { dollars, MARKS } from '../../report/format.ts';
import type { Blame, CallSummary, Row } from '../api.ts';

export const BLAME_NAMES: Readonly<Record<Blame, string>> = {
  provider: 'provider',
  connect: 'connecting',
  retries: 'retries',
  event_loop: 'event loop',
  consumer: 'consumer',
  buffered: 'buffered',
  tools: 'tools',
  app: 'app code',
};
const TIME_OF_DAY = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });

export function timeOfDay(epochMs: number): string {
  return TIME_OF_DAY.format(epochMs);
}

export function endingName(ending: string): string {
  return ending.replaceAll('_', ' ');
}

export function sentenceOf({ cause, advice }: Row): string {
  return `${cause.charAt(0).toUpperCase()}${cause.slice(1)}; ${advice}.`;
}

export function costOf(calls: readonly CallSummary[]): number | undefined {
  return calls.reduce<number | undefined>(
    (sum, { costUsd }) => (costUsd === undefined ? sum : (sum ?? 0) + costUsd),
    undefined,
  );
}

/** A sum that lacks some call's cost is marked as a lower bound. */
export function describeCost(calls: readonly CallSummary[]): string {
  const usd = costOf(calls);
  return `${usd !== undefined && calls.some(({ isUnpriced }) => isUnpriced) ? '≥ ' : ''}${dollars(usd)}`;
}

export function describeTokens({ inputTokens, outputTokens }: Row): string {
  return inputTokens === undefined && outputTokens === undefined
    ? '-'
    : `${inputTokens ?? '?'} → ${outputTokens ?? '?'}`;
}

export function Ending({ row: { ending, termination } }: { row: Row }): JSX.Element {
  return (
    <span class={`ending ${termination}`}>
      <span aria-hidden="true">{termination === 'hanging' ? '◌' : MARKS[termination]}</span> {endingName(ending)}
    </span>
  );
}

export function BlameTag({ blame }: { blame: Blame | undefined }): JSX.Element {
  return blame ? <span class={`tag ${blame}`}>{BLAME_NAMES[blame]}</span> : <span class="muted">-</span>;
}
