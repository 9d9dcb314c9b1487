import { isSdkDisabled, OPTION_OF_VARIABLE, readEnvironment, variable } from '../../config/environment.ts';
import { DEFAULTS } from '../../config/settings.ts';
import { displayUrl } from '../../sdk/export/otlp-target.ts';
import { isOlder } from '../../support/versions.ts';
import { badVariable, failure, noted, warning, type Finding } from './finding.ts';
import { isHonoured } from './standard-variables.ts';

const OLDEST_NODE = '20.20.0';
const SECRET_NAME = /HEADERS|KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL/;

export function checkSettings(): Finding[] {
  const { values, mistakes } = readEnvironment(process.env);
  const effective = { ...DEFAULTS, ...values };
  const findings: Finding[] = [...OPTION_OF_VARIABLE].map(([name, option]) => {
    const lists: Record<string, string> = {
      prices: `${effective.prices.size} models`,
      propagateTo:
        effective.propagateTo.map(({ address, port }) => (port ? `${address}:${port}` : address)).join(', ') || 'none',
      providers: [...effective.providers].map((pair) => pair.join('=')).join(', ') || 'none',
    };
    const value = lists[option] ?? String(effective[option]);
    return noted(`${name} = ${value}${option in values ? '' : ' (default)'}`);
  });
  for (const name of Object.keys(process.env)
    .filter((key) => key.startsWith('OTEL_'))
    .toSorted()) {
    findings.push(noted(`${name} = ${withoutSecrets(name, variable(name) ?? '')}`));
    if (variable(name) && !isHonoured(name)) {
      findings.push(
        warning(`streamscope does not honour ${name}.`, 'Unset it, unless other code in the app reads it.'),
      );
    }
  }

  findings.push(...mistakes.map(badVariable));
  if (isSdkDisabled()) findings.push(failure('OTEL_SDK_DISABLED turns streamscope off.', 'Unset OTEL_SDK_DISABLED.'));
  if (isOlder(process.versions.node, OLDEST_NODE)) {
    findings.push(failure(`Node ${process.versions.node} is too old.`, 'Use Node 22.15 or later.'));
  }
  if (/^(always_off|parentbased_always_off)$/.test(variable('OTEL_TRACES_SAMPLER') ?? '')) {
    findings.push(warning('The sampler drops the traces that start here.', 'Unset OTEL_TRACES_SAMPLER.'));
  }
  if (!variable('OTEL_SERVICE_NAME') && !variable('OTEL_RESOURCE_ATTRIBUTES')?.includes('service.name')) {
    findings.push(warning('Telemetry will arrive under the name unknown_service.', 'Set OTEL_SERVICE_NAME.'));
  }
  return findings;
}

function withoutSecrets(name: string, value: string): string {
  if (SECRET_NAME.test(name)) return '(hidden)';
  if (name.endsWith('ENDPOINT')) return displayUrl(value);
  // Some back ends take their token as a resource attribute.
  return name === 'OTEL_RESOURCE_ATTRIBUTES'
    ? value.replace(/(^|,)(?!\s*(?:service|deployment)\.)([^=,]*)=[^,]*/g, '$1$2=(hidden)')
    : value;
}
