import * as resources from '@opentelemetry/resources';
import { listVariable } from '../config/environment.ts';
import { warnOnce } from '../support/log.ts';

const processWithoutArguments: resources.ResourceDetector = {
  detect() {
    // Under `node -e`, even the command is an argument.
    const attributes = { ...resources.processDetector.detect().attributes };
    delete attributes['process.command_args'];
    delete attributes['process.command'];
    return { attributes };
  },
};

/** None of these touches the network. */
const DETECTORS: Readonly<Record<string, readonly resources.ResourceDetector[]>> = {
  host: [resources.hostDetector],
  os: [resources.osDetector],
  process: [processWithoutArguments],
  service: [resources.serviceInstanceIdDetector],
  serviceinstance: [resources.serviceInstanceIdDetector],
  env: [],
  none: [],
};

export function detectResource(): resources.Resource {
  const named = listVariable('OTEL_NODE_RESOURCE_DETECTORS') ?? ['all'];
  const names = named.includes('all') ? Object.keys(DETECTORS) : named;
  if (names.some((name) => !Object.hasOwn(DETECTORS, name))) {
    warnOnce(
      `OTEL_NODE_RESOURCE_DETECTORS names an unknown detector: the choices are all, ${Object.keys(DETECTORS).join(', ')}.`,
    );
  }
  const detectors = new Set(names.flatMap((name) => (Object.hasOwn(DETECTORS, name) ? DETECTORS[name]! : [])));
  return resources
    .defaultResource()
    .merge(resources.detectResources({ detectors: [...detectors, resources.envDetector] }));
}
