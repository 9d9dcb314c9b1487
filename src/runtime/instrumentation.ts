import type { MeterProvider, TracerProvider } from '@opentelemetry/api';
import type { Instrumentation } from '@opentelemetry/instrumentation';
import { isSdkDisabled } from '../config/environment.ts';
import type { Options } from '../config/options.ts';
import { configure } from '../config/settings.ts';
import { destination } from '../semconv/destination.ts';
import { warnOnce } from '../support/log.ts';
import { PRODUCT_NAME, PRODUCT_VERSION } from '../support/product.ts';
import { LIBRARIES } from '../instrumentation/libraries.ts';
import type { ModuleExports } from '../instrumentation/library.ts';
import { hookModules } from '../instrumentation/loader/module-hooks.ts';
import { hookedFiles, patchLoadedFile, patchPackage } from '../instrumentation/loader/patcher.ts';
import { patching } from '../instrumentation/wrap.ts';

export interface LlmStreamInstrumentationConfig extends Options {
  /** False leaves it to `enable()`. */
  enabled?: boolean;
}

let isHooked = false;

/**
 * The patches, as an OpenTelemetry instrumentation. All instances control the same patches.
 * It does not extend `InstrumentationBase`, whose hooks would slow every `require` and miss ES modules.
 */
export class LlmStreamInstrumentation implements Instrumentation<LlmStreamInstrumentationConfig> {
  readonly instrumentationName: string = PRODUCT_NAME;
  readonly instrumentationVersion: string = PRODUCT_VERSION;
  private config: LlmStreamInstrumentationConfig = {};

  constructor(config: LlmStreamInstrumentationConfig = {}) {
    this.setConfig(config);
    if (this.config.enabled) this.enable();
  }

  enable(): void {
    patching.enabled = !isSdkDisabled();
    patching.wasDisabled = false;
    if (isHooked || !patching.enabled) return;
    isHooked = true;
    for (const library of LIBRARIES) library.enable?.();
    hookModules(hookedFiles(), patchLoadedFile);
  }

  /** New calls pass through unmeasured. Streams that are open are measured to their end. */
  disable(): void {
    patching.enabled = false;
    patching.wasDisabled = true;
  }

  isEnabled(): boolean {
    return patching.enabled;
  }

  /** For a client that no module hook can see: one that is bundled, or was imported earlier. Pass what it exports. */
  patch(packageName: string, exports: unknown): void {
    const library = LIBRARIES.find((candidate) => candidate.packageName === packageName);
    if (!library) {
      const known = LIBRARIES.map((each) => each.packageName).join(', ');
      throw new TypeError(`streamscope: there is no patch for "${packageName}"; the packages are ${known}`);
    }
    if (!patchPackage(library, exports as ModuleExports)) {
      warnOnce(
        `patch("${packageName}") did not find the classes that it patches. Pass it the result of: import * as library from '${packageName}'`,
      );
    }
  }

  setTracerProvider(provider: TracerProvider): void {
    destination.tracerProvider = provider;
  }

  setMeterProvider(provider: MeterProvider): void {
    // `registerInstrumentations` passes the no-op provider when it runs before the SDK, whose own is then the global one.
    if (provider.constructor.name !== 'NoopMeterProvider') destination.meterProvider = provider;
  }

  setConfig({ enabled = true, ...options }: LlmStreamInstrumentationConfig = {}): void {
    configure(options);
    this.config = { enabled, ...options };
  }

  getConfig(): LlmStreamInstrumentationConfig {
    return this.config;
  }
}
