import type { JSX } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import type { Row } from '../../api.ts';
import { setQuery } from '../navigation.tsx';
import { BLAME_NAMES, endingName } from '../words.tsx';
import { Models } from './models.tsx';
import { RowTable } from './row-table.tsx';

interface Filter {
  readonly name: string;
  readonly label: string;
  valuesOf(row: Row): string[];
}

const FILTERS: readonly Filter[] = [
  { name: 'model', label: 'Model', valuesOf: ({ calls }) => calls.map(({ model }) => model) },
  { name: 'ending', label: 'Ending', valuesOf: ({ ending }) => [endingName(ending)] },
  { name: 'bottleneck', label: 'Bottleneck', valuesOf: ({ blame }) => (blame ? [BLAME_NAMES[blame]] : []) },
];

export function ListPage({ rows, query }: { rows: readonly Row[]; query: URLSearchParams }): JSX.Element {
  useLayoutEffect(() => void (document.title = 'streamscope'), []);
  const active = FILTERS.flatMap((filter) =>
    query.get(filter.name) ? { ...filter, chosen: query.get(filter.name)! } : [],
  );
  const shown = rows.filter((row) => active.every(({ valuesOf, chosen }) => valuesOf(row).includes(chosen)));
  const clear = (): void => setQuery(Object.fromEntries(FILTERS.map(({ name }) => [name, ''])));
  return (
    <>
      <Models calls={shown.flatMap(({ calls }) => calls)} />
      <section class="card">
        <div class="toolbar">
          <h1>
            Requests and calls{' '}
            <span class="muted" data-count>
              {active.length > 0 ? `${shown.length} of ${rows.length}` : rows.length}
            </span>
          </h1>
          {active.length > 0 && <button onClick={clear}>Clear filters</button>}
          {FILTERS.map((filter) => (
            <FilterChoice key={filter.name} filter={filter} rows={rows} chosen={query.get(filter.name) ?? ''} />
          ))}
        </div>
        {shown.length > 0 ? (
          <RowTable rows={shown} query={query} />
        ) : (
          <p class="note">Nothing matches these filters.</p>
        )}
      </section>
    </>
  );
}

function FilterChoice({ filter, rows, chosen }: { filter: Filter; rows: readonly Row[]; chosen: string }): JSX.Element {
  const values = [...new Set([chosen, ...rows.flatMap(filter.valuesOf)])].filter(Boolean).toSorted();
  return (
    <label>
      {filter.label}
      <select
        name={filter.name}
        value={chosen}
        onChange={(event) => setQuery({ [filter.name]: event.currentTarget.value })}
      >
        <option value="">all</option>
        {values.map((value) => (
          <option key={value} value={value}>
            {value}
          </option>
        ))}
      </select>
    </label>
  );
}
