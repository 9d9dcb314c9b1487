import { getJson, urlOf } from './stack.ts';

export async function prometheusApi(path, parameters = {}) {
  const { data, warnings } = await getJson(`${urlOf('PROMETHEUS')}/api/v1/${path}?${new URLSearchParams(parameters)}`);
  if (warnings) throw new Error(warnings.join('\n'));
  return data;
}

export async function seriesAt(query, timeMs = Date.now()) {
  const { result } = await prometheusApi('query', { query, time: timeMs / 1000 });
  return result.map(({ metric, value }) => ({ labels: metric, value: Number(value[1]) }));
}

export const valueOf = async (query) => (await seriesAt(query))[0]?.value;
