import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { gapHeight, milliseconds } from '../../../report/format.ts';
import type { Row } from '../../api.ts';
import { Link, setQuery } from '../navigation.tsx';
import { BlameTag, costOf, describeCost, describeTokens, Ending, sentenceOf, timeOfDay } from '../words.tsx';

interface Column {
  /** Its class, and its name in the address. */
  readonly name: string;
  readonly title: string;
  show(row: Row): ComponentChildren;
  figure?(row: Row): number | undefined;
}

const PAGE_ROWS = 100;
const COLUMNS: readonly Column[] = [
  { name: 'time', title: 'Time', show: ({ startedAt }) => timeOfDay(startedAt), figure: ({ startedAt }) => startedAt },
  { name: 'what', title: 'Route or task', show: (row) => <Subject row={row} /> },
  { name: 'ttft', title: 'TTFT', show: ({ ttftMs }) => milliseconds(ttftMs), figure: ({ ttftMs }) => ttftMs },
  {
    name: 'duration',
    title: 'Duration',
    show: ({ durationMs }) => milliseconds(durationMs),
    figure: ({ durationMs }) => durationMs,
  },
  { name: 'tokens', title: 'Tokens', show: describeTokens, figure: totalTokens },
  { name: 'cost', title: 'Cost', show: ({ calls }) => describeCost(calls), figure: ({ calls }) => costOf(calls) },
  { name: 'end', title: 'Ending', show: (row) => <Ending row={row} /> },
  { name: 'verdict', title: 'Verdict', show: (row) => <Verdict row={row} /> },
  { name: 'gaps', title: 'Gaps', show: (row) => <GapPlot row={row} />, figure: ({ gapP99Ms }) => gapP99Ms },
];

export function RowTable({ rows, query }: { rows: readonly Row[]; query: URLSearchParams }): JSX.Element {
  const [limit, setLimit] = useState(PAGE_ROWS);
  const sortedBy = COLUMNS.find(({ name, figure }) => figure && name === query.get('sort')) ?? COLUMNS[0]!;
  const isAscending = query.get('order') === 'asc';
  // An unknown figure comes last in either order.
  const keyOf = (figure: number | undefined): number =>
    figure === undefined ? Number.MAX_VALUE : isAscending ? figure : -figure;
  const sorted = rows
    .map((row) => ({ row, key: keyOf(sortedBy.figure!(row)) }))
    .toSorted((a, b) => a.key - b.key || b.row.startedAt - a.row.startedAt);
  const sortBy = (column: Column): void =>
    setQuery({ sort: column.name, order: column === sortedBy && !isAscending ? 'asc' : '' });
  return (
    <>
      <table class="rows" aria-label="Requests and calls" onKeyDown={moveFocus}>
        <thead>
          <tr>
            {COLUMNS.map((column) => (
              <th
                key={column.name}
                class={column.name}
                aria-sort={column === sortedBy ? (isAscending ? 'ascending' : 'descending') : undefined}
              >
                {column.figure ? <button onClick={() => sortBy(column)}>{column.title}</button> : column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {sorted.slice(0, limit).map(({ row }) => (
            <tr key={row.path}>
              {COLUMNS.map(({ name, show }) => (
                <td key={name} class={name}>
                  {show(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > limit && (
        <p class="more">
          <button onClick={() => setLimit(limit + PAGE_ROWS)}>Show more ({rows.length - limit} left)</button>
        </p>
      )}
    </>
  );
}

function totalTokens({ inputTokens, outputTokens }: Row): number | undefined {
  return inputTokens === undefined ? outputTokens : inputTokens + (outputTokens ?? 0);
}

function moveFocus(event: KeyboardEvent): void {
  const line = (event.target as Element).closest('tbody tr');
  const next = { ArrowDown: line?.nextElementSibling, ArrowUp: line?.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.querySelector('a')!.focus();
}

function Subject({ row: { path, title, task, model, calls } }: { row: Row }): JSX.Element {
  const details = [model, calls.length > 1 && `${calls.length} calls`, task].filter(Boolean).join(' · ');
  return (
    <>
      <Link href={path} class="clip">
        {title}
      </Link>
      <div class="muted clip">{details}</div>
    </>
  );
}

function Verdict({ row }: { row: Row }): JSX.Element {
  return (
    <div title={sentenceOf(row)}>
      <BlameTag blame={row.blame} />
      <span class="cause muted">{row.cause}</span>
    </div>
  );
}

function GapPlot({ row: { gapsMs, gapP99Ms } }: { row: Row }): JSX.Element {
  const label = gapP99Ms === undefined ? '-' : `p99 ${milliseconds(gapP99Ms)}`;
  if (gapsMs.length === 0) return <span class="muted">{label}</span>;
  const bars = gapsMs.map((ms, column) => `M${column * 3 + 1} 24v-${3 * (gapHeight(ms) + 1)}`);
  return (
    <svg class="gap-plot" viewBox="0 0 96 24" role="img" aria-label={`Gaps, ${label}`}>
      <path d={bars.join('')} />
    </svg>
  );
}
