// Reads the committed dashboard, and fills in its variables as Grafana would.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../support/run-app.ts';

const dashboard = JSON.parse(readFileSync(join(ROOT, 'dashboards/json/streamscope.json'), 'utf8'));

export const panels = dashboard.panels.filter(({ type }) => type !== 'row');
export const variables = Object.fromEntries(dashboard.templating.list.map((variable) => [variable.name, variable]));

export function interpolate(text, values) {
  return text.replace(/\$(\w+)|\$\{([\w.]+)(?::(\w+))?\}/g, (_, bare, braced, format) => {
    const value = values[bare ?? braced];
    if (value === undefined) throw new Error(`no value for ${bare ?? braced} in ${text}`);
    return format === 'percentencode' ? encodeURIComponent(value) : value;
  });
}

export function legendOf({ legendFormat }, labels) {
  if (legendFormat === '__auto') return 'value';
  return legendFormat.replace(/\{\{(\w+)\}\}/g, (_, name) => labels[name] ?? '').trim();
}
