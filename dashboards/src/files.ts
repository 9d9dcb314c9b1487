import { stringify } from 'yaml';
import { buildAlerts } from './alerts.ts';
import { buildDashboard } from './dashboard.ts';

/** The text of each generated file, by its path from the repository's root. */
export function generatedFiles(): Record<string, string> {
  return {
    'dashboards/json/streamscope.json': `${JSON.stringify(buildDashboard(), null, 2)}\n`,
    'stack/prometheus/alerts.yaml': `# Generated from dashboards/src/alerts.ts by \`npm run dashboards\`.\n${stringify(buildAlerts(), { lineWidth: 0 })}`,
  };
}
