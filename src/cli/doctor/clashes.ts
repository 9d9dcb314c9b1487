import { listVariable } from '../../config/environment.ts';
import { isOlder } from '../../support/versions.ts';
import { failure, passed, warning, type Finding } from './finding.ts';
import type { InstalledPackage } from './installed.ts';
import type { Project } from './project.ts';

const API = '@opentelemetry/api';
/** The first version of the API that ignores an SDK which ours has registered. */
const FIRST_UNSERVED_API = '1.11.0';
const CONTRIB_OPENAI = '@opentelemetry/instrumentation-openai';
const OTHER_LLM_INSTRUMENTATION =
  /^(@opentelemetry\/instrumentation-openai|@elastic\/opentelemetry-instrumentation-openai|@traceloop\/(node-server-sdk|instrumentation-(openai|anthropic|bedrock|vertexai))|@arizeai\/openinference-(instrumentation-(openai|anthropic|bedrock|langchain)|vercel)|openlit|@ai-sdk\/otel|@llm-ports\/telemetry-otel|@langfuse\/openai)$/;

export function checkClashes(installed: readonly InstalledPackage[], project: Project): Finding[] {
  const findings = [apiCopies, ownCopies, otherInstrumentation, otherSdks].flatMap((check) =>
    check(installed, project),
  );
  return findings.length > 0 ? findings : [passed('None found.')];
}

/** Describes the copies of a package, unless they are all of one version. */
function clashingCopies(installed: readonly InstalledPackage[], packageName: string): string | undefined {
  const copies = installed.filter(({ name }) => name === packageName);
  if (new Set(copies.map(({ version }) => version)).size < 2) return undefined;
  return copies.map(({ version, location }) => `${version} (${location})`).join(', ');
}

function apiCopies(installed: readonly InstalledPackage[]): Finding[] {
  const copies = clashingCopies(installed, API);
  if (!copies) return [];
  const text = `${API} is installed in several versions: ${copies}.`;
  if (installed.some(({ name, version }) => name === API && !isOlder(version, FIRST_UNSERVED_API))) {
    const fix = `Install ${API} 1.10, or run the app's own SDK with streamscope/instrument.`;
    return [failure(`${text} Spans made through the newest are lost.`, fix)];
  }
  return [warning(text, 'Preload streamscope before any other OpenTelemetry code, or run "npm dedupe".')];
}

function ownCopies(installed: readonly InstalledPackage[]): Finding[] {
  const copies = clashingCopies(installed, 'streamscope');
  const text = `streamscope is installed in several versions, which do not share observers: ${copies}.`;
  return copies ? [failure(text, 'Keep one version.')] : [];
}

function otherInstrumentation(installed: readonly InstalledPackage[]): Finding[] {
  const names = new Set(installed.map(({ name }) => name).filter((name) => OTHER_LLM_INSTRUMENTATION.test(name)));
  if (listVariable('OTEL_NODE_DISABLED_INSTRUMENTATIONS')?.includes('openai')) names.delete(CONTRIB_OPENAI);
  const contribFix = 'Leave it out of the instrumentations, or set OTEL_NODE_DISABLED_INSTRUMENTATIONS=openai.';
  return [...names].map((name) => {
    const fix = name === CONTRIB_OPENAI ? contribFix : 'Turn it off, or remove it.';
    return warning(`${name} is installed. If the app turns it on, each call is counted twice.`, fix);
  });
}

function otherSdks(installed: readonly InstalledPackage[], { next }: Project): Finding[] {
  const risk = 'so the app may start an SDK of its own, and only the first SDK to start gets spans';
  const fix = next
    ? 'If it does, start it before you call register() from streamscope/next, and use no preload.'
    : 'If it does, preload streamscope/instrument instead of streamscope/register, and give that SDK a metric reader.';
  // In a Next.js app, @vercel/otel has a check of its own.
  return [
    '@opentelemetry/auto-instrumentations-node',
    '@opentelemetry/sdk-trace-node',
    ...(next ? [] : ['@vercel/otel']),
  ]
    .filter((sdk) => installed.some(({ name }) => name === sdk))
    .map((sdk) => warning(`${sdk} is installed, ${risk}.`, fix));
}
