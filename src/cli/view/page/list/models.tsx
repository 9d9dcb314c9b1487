// TTFT and cost by model.
import type { JSX } from 'preact';
import { Gaps } from '../../../../meter/gaps.ts';
import { milliseconds } from '../../../report/format.ts';
import type { CallSummary } from '../../api.ts';
import { costOf, describeCost } from '../words.tsx';

const MAX_MODELS = 8;

export function Models({ calls }: { calls: readonly CallSummary[] }): JSX.Element | null {
  const all = [...Map.groupBy(calls, ({ model }) => model)].toSorted(([, a], [, b]) => b.length - a.length);
  const models = all.slice(0, MAX_MODELS).map(([name, own]) => {
    const ttfts = new Gaps();
    for (const { ttftMs } of own) if (ttftMs !== undefined) ttfts.add(ttftMs);
    return { name, own, ttft: ttfts.percentiles(), usd: costOf(own) ?? 0 };
  });
  const longestMs = Math.max(...models.map(({ ttft }) => ttft?.p99 ?? 0));
  const dearestUsd = Math.max(...models.map(({ usd }) => usd));
  const share = (part: number, whole: number): { width: string } => ({ width: `${(100 * part) / (whole || 1)}%` });
  if (models.length === 0) return null;
  return (
    <section class="card">
      <table class="models" aria-label="By model">
        <thead>
          <tr>
            <th>Model</th>
            <th class="number">Calls</th>
            <th class="number">TTFT p50</th>
            <th class="number">p99</th>
            <td />
            <th class="number">Cost</th>
            <td />
          </tr>
        </thead>
        <tbody>
          {models.map(({ name, own, ttft, usd }) => (
            <tr key={name}>
              <th scope="row" class="clip" title={name}>
                {name}
              </th>
              <td class="number">{own.length}</td>
              <td class="number">{milliseconds(ttft?.p50)}</td>
              <td class="number">{milliseconds(ttft?.p99)}</td>
              <td class="meter">
                <div>
                  <i class="tail" style={share(ttft?.p99 ?? 0, longestMs)} />
                  <i style={share(ttft?.p50 ?? 0, longestMs)} />
                </div>
              </td>
              <td class="number">{describeCost(own)}</td>
              <td class="meter">
                <div>
                  <i style={share(usd, dearestUsd)} />
                </div>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {all.length > MAX_MODELS && (
        <p class="note">
          These are the {MAX_MODELS} most used of {all.length} models. Filter by another to see it.
        </p>
      )}
    </section>
  );
}
