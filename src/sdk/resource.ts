import {
  defaultResource,
  detectResources,
  envDetector,
  hostDetector,
  osDetector,
  processDetector,
  serviceInstanceIdDetector,
  type Resource,
  type ResourceDetector,
} from '@opentelemetry/resources';
import { listVariable } from '../config/environment.ts';
import { warnOnce } from '../support/log.ts';

const processWithoutArguments: ResourceDetector = {
  detect() {
    // Under `node -e`, even the command is an argument.
    const {
      'process.command_args': _arguments,
      'process.command': _command,
      ...attributes
    } = processDetector.detect().attributes ?? {};
    return { attributes };
  },
};

/** None of these touches the network. */
const DETECTORS: Readonly<Record<string, readonly ResourceDetector[]>> = {
  host: [hostDetector],
  os: [osDetector],
  process: [processWithoutArguments],
  service: [serviceInstanceIdDetector],
  serviceinstance: [serviceInstanceIdDetector],
  env: [],
  none: [],
};

export function detectResource(): Resource {
  const named = listVariable('OTEL_NODE_RESOURCE_DETECTORS') ?? ['all'];
  const names = named.includes('all') ? Object.keys(DETECTORS) : named;
  if (names.some((name) => !Object.hasOwn(DETECTORS, name))) {
    warnOnce(
      `OTEL_NODE_RESOURCE_DETECTORS names an unknown detector: the choices are all, ${Object.keys(DETECTORS).join(', ')}.`,
    );
  }
  const detectors = new Set(names.flatMap((name) => (Object.hasOwn(DETECTORS, name) ? DETECTORS[name]! : [])));
  return defaultResource().merge(detectResources({ detectors: [...detectors, envDetector] }));
}
