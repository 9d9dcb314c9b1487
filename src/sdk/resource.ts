import * as resources from '@opentelemetry/resources';
import { RandomIdGenerator } from '@opentelemetry/sdk-trace';
import { basename } from 'node:path';
import { listVariable, withCleanOtelVariables } from '../config/environment.ts';
import { warnOnce } from '../support/log.ts';

/** Arguments are content, and under `node -e` even the command is one. The rest would name the OS user. */
const PRIVATE_ATTRIBUTES = ['process.command_args', 'process.command', 'process.owner', 'process.executable.path'];

const anonymousProcess: resources.ResourceDetector = {
  detect() {
    const attributes = { ...resources.processDetector.detect().attributes };
    for (const name of PRIVATE_ATTRIBUTES) delete attributes[name];
    // The detector gives `process.title`, which is a path or a whole command line.
    return { attributes: { ...attributes, 'process.executable.name': basename(process.execPath) } };
  },
};

/** OTel's own detector loads `node:crypto` for this, which takes a fifth of our start-up. */
const serviceInstance: resources.ResourceDetector = {
  detect() {
    instanceId ??= new RandomIdGenerator().generateTraceId().replace(/^(.{8})(.{4}).(.{3}).(.{3})/, '$1-$2-4$3-8$4-');
    return { attributes: { 'service.instance.id': instanceId } };
  },
};
let instanceId: string | undefined;

/** None of these touches the network. */
const DETECTORS: Readonly<Record<string, readonly resources.ResourceDetector[]>> = {
  host: [resources.hostDetector],
  os: [resources.osDetector],
  process: [anonymousProcess],
  service: [serviceInstance],
  serviceinstance: [serviceInstance],
  env: [],
  none: [],
};

/** `above` wins over what is detected. The host's id comes some moments later. */
export function detectResource(above: resources.Resource | null = null): resources.Resource {
  const named = listVariable('OTEL_NODE_RESOURCE_DETECTORS') ?? ['all'];
  const names = named.includes('all') ? Object.keys(DETECTORS) : named;
  if (names.some((name) => !Object.hasOwn(DETECTORS, name))) {
    warnOnce(
      `OTEL_NODE_RESOURCE_DETECTORS names an unknown detector: the choices are all, ${Object.keys(DETECTORS).join(', ')}.`,
    );
  }
  const detectors = new Set(names.flatMap((name) => (Object.hasOwn(DETECTORS, name) ? DETECTORS[name]! : [])));
  const resource = resources
    .defaultResource()
    .merge(resources.resourceFromAttributes({ 'service.name': `unknown_service:${basename(process.argv0)}` }))
    .merge(
      withCleanOtelVariables(() => resources.detectResources({ detectors: [...detectors, resources.envDetector] })),
    )
    .merge(above);
  void resource.waitForAsyncAttributes?.();
  return resource;
}
