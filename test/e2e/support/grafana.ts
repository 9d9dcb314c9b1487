// Reads the committed dashboards, and fills in their variables as Grafana would.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../support/run-app.ts';

function readDashboard(directory) {
  const { panels, templating } = JSON.parse(readFileSync(join(ROOT, directory, 'streamscope.json'), 'utf8'));
  return {
    panels: panels.filter(({ type }) => type !== 'row'),
    variables: Object.fromEntries(templating.list.map((variable) => [variable.name, variable])),
  };
}

export const DASHBOARDS = {
  anchored: readDashboard('dashboards/json'),
  portable: readDashboard('dashboards/portable'),
};

export function interpolate(text, values) {
  return text.replace(/\$(\w+)|\$\{([\w.]+)(?::(\w+))?\}/g, (_, bare, braced, format) => {
    const value = values[bare ?? braced];
    if (value === undefined) throw new Error(`no value for ${bare ?? braced} in ${text}`);
    return format === 'percentencode' ? encodeURIComponent(value) : value;
  });
}

export function legendOf({ legendFormat }, labels) {
  if (legendFormat === '__auto') return 'value';
  return legendFormat
    .replace(/\{\{(\w+)\}\}/g, (_, name) => labels[name] ?? '')
    .replace(/ +/g, ' ')
    .trim();
}
