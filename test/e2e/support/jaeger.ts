import { expect } from 'vitest';
import { decodeOtlp } from '../../support/otlp.ts';
import { eventually, getJson, urlOf } from './stack.ts';

const HOUR_MS = 3_600_000;

/** All that Jaeger has of a service, once that is `count` spans. */
export function tracesOf(service, count) {
  const query = new URLSearchParams({
    'query.service_name': service,
    'query.start_time_min': new Date(Date.now() - HOUR_MS).toISOString(),
    'query.start_time_max': new Date(Date.now() + HOUR_MS).toISOString(),
    'query.num_traces': '1000',
  });
  return eventually(async () => {
    const { result } = await getJson(`${urlOf('JAEGER')}/api/v3/traces?${query}`);
    const traces = decodeOtlp([JSON.stringify(result)]);
    expect(traces.spans.map(({ name }) => name)).toHaveLength(count);
    return traces;
  });
}

/** The traces that a link to the search page shows. That page hands its parameters to this API. */
export async function followSearch(link) {
  const { origin, pathname, search } = new URL(link);
  expect(pathname).toBe('/search');
  return (await getJson(`${origin}/api/traces${search}`)).data;
}
