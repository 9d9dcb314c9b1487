import { getJson, urlOf } from './stack.ts';

function prometheusAt(portName) {
  async function api(path, parameters = {}) {
    const { data, warnings } = await getJson(`${urlOf(portName)}/api/v1/${path}?${new URLSearchParams(parameters)}`);
    if (warnings) throw new Error(warnings.join('\n'));
    return data;
  }

  async function query(text, timeMs = Date.now()) {
    const { result } = await api('query', { query: text, time: timeMs / 1000 });
    return result.map(({ metric, value }) => ({ labels: metric, value: Number(value[1]) }));
  }

  /** Of the rules that it has loaded, those whose condition holds for a service, each with the labels that meet it. */
  async function alertsMetBy(service) {
    const rules = (await api('rules')).groups.flatMap((group) => group.rules);
    const met = {};
    for (const rule of rules) {
      const ours = (await query(rule.query)).filter(({ labels }) => labels.service_name === service);
      if (ours.length > 0) met[rule.name] = ours.map(({ labels }) => labels);
    }
    return met;
  }
  return { api, query, alertsMetBy };
}

/** The server for each set of queries and rules. Both hold the same series. */
export const SERVERS = { anchored: prometheusAt('PROMETHEUS'), portable: prometheusAt('OLD_PROMETHEUS') };

export const { api: prometheusApi, query: seriesAt } = SERVERS.anchored;

export const valueOf = async (query) => (await seriesAt(query))[0]?.value;
