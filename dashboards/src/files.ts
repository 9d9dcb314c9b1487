import { stringify } from 'yaml';
import { buildAlerts } from './alerts.ts';
import { buildDashboard } from './dashboard.ts';
import type { Dialect } from './promql.ts';

function dashboardFile(dialect: Dialect): string {
  return `${JSON.stringify(buildDashboard(dialect), null, 2)}\n`;
}

function alertsFile(dialect: Dialect): string {
  const rules = stringify(buildAlerts(dialect), { lineWidth: 0 });
  return `# Generated from dashboards/src/alerts.ts by \`npm run dashboards\`.\n${rules}`;
}

/** The text of each generated file, by its path from the repository's root. */
export function generatedFiles(): Record<string, string> {
  return {
    'dashboards/json/streamscope.json': dashboardFile('anchored'),
    'stack/prometheus/alerts.yaml': alertsFile('anchored'),
    'dashboards/portable/streamscope.json': dashboardFile('portable'),
    'dashboards/portable/alerts.yaml': alertsFile('portable'),
  };
}
