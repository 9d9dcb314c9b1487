import { listVariable } from '../../config/environment.ts';
import { compareVersions, type Finding } from './finding.ts';
import type { InstalledPackage } from './installed.ts';

/** The first version of the API that ignores an SDK which ours has registered. */
const FIRST_UNSERVED_API = '1.11.0';
const CONTRIB_OPENAI = '@opentelemetry/instrumentation-openai';
const OTHER_LLM_INSTRUMENTATION =
  /^(@opentelemetry\/instrumentation-openai|@elastic\/opentelemetry-instrumentation-openai|@traceloop\/(node-server-sdk|instrumentation-(openai|anthropic|bedrock|vertexai))|@arizeai\/openinference-(instrumentation-(openai|anthropic|bedrock|langchain)|vercel)|openlit|@ai-sdk\/otel|@llm-ports\/telemetry-otel|@langfuse\/openai)$/;

export function checkClashes(installed: readonly InstalledPackage[]): Finding[] {
  const findings = [
    ...apiCopies(installed),
    ...ownCopies(installed),
    ...otherInstrumentation(installed),
    ...otherSdks(installed),
  ];
  return findings.length > 0 ? findings : [{ level: 'ok', text: 'None found.' }];
}

/** The copies of a package, or none if they are all of one version. */
function clashingCopies(installed: readonly InstalledPackage[], packageName: string): InstalledPackage[] {
  const copies = installed.filter(({ name }) => name === packageName);
  return new Set(copies.map(({ version }) => version)).size > 1 ? copies : [];
}

function describeCopies(copies: readonly InstalledPackage[]): string {
  return copies.map(({ version, location }) => `${version} (${location})`).join(', ');
}

function apiCopies(installed: readonly InstalledPackage[]): Finding[] {
  const copies = clashingCopies(installed, '@opentelemetry/api');
  if (copies.length === 0) return [];
  const text = `@opentelemetry/api is installed in several versions: ${describeCopies(copies)}.`;
  if (copies.some(({ version }) => compareVersions(version, FIRST_UNSERVED_API) >= 0)) {
    return [
      {
        level: 'fail',
        text: `${text} Spans made through the newest are lost.`,
        fix: "Install @opentelemetry/api 1.10, or run the app's own SDK with streamscope/instrument.",
      },
    ];
  }
  return [
    { level: 'warn', text, fix: 'Preload streamscope before any other OpenTelemetry code, or run "npm dedupe".' },
  ];
}

function ownCopies(installed: readonly InstalledPackage[]): Finding[] {
  const copies = clashingCopies(installed, 'streamscope');
  if (copies.length === 0) return [];
  return [
    {
      level: 'fail',
      text: `streamscope is installed in several versions, which do not share observers: ${describeCopies(copies)}.`,
      fix: 'Keep one version.',
    },
  ];
}

function otherInstrumentation(installed: readonly InstalledPackage[]): Finding[] {
  const isContribOff = listVariable('OTEL_NODE_DISABLED_INSTRUMENTATIONS')?.includes('openai');
  const names = new Set(installed.map(({ name }) => name).filter((name) => OTHER_LLM_INSTRUMENTATION.test(name)));
  if (isContribOff) names.delete(CONTRIB_OPENAI);
  return [...names].map((name) => ({
    level: 'warn',
    text: `${name} is installed. If the app turns it on, each call is counted twice.`,
    fix:
      name === CONTRIB_OPENAI
        ? 'Leave it out of the instrumentations, or set OTEL_NODE_DISABLED_INSTRUMENTATIONS=openai.'
        : 'Turn it off, or remove it.',
  }));
}

function otherSdks(installed: readonly InstalledPackage[]): Finding[] {
  const sdks = ['@opentelemetry/auto-instrumentations-node', '@opentelemetry/sdk-trace-node', '@vercel/otel'];
  return sdks
    .filter((sdk) => installed.some(({ name }) => name === sdk))
    .map((sdk) => ({
      level: 'warn',
      text: `${sdk} is installed, so the app may start an SDK of its own, and only the first SDK to start gets spans.`,
      fix: 'If it does, preload streamscope/instrument instead of streamscope/register.',
    }));
}
