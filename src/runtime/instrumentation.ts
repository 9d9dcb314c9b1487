import type { MeterProvider, TracerProvider } from '@opentelemetry/api';
import type { Instrumentation } from '@opentelemetry/instrumentation';
import { mergeOptions, type Options } from '../config/options.ts';
import type { ModuleExports } from '../instrumentation/library.ts';
import { patchByHand } from '../instrumentation/loader/patcher.ts';
import { PRODUCT_NAME, PRODUCT_VERSION } from '../support/product.ts';
import { runtime } from './runtime.ts';

export interface LlmStreamInstrumentationConfig extends Options {
  /** False leaves it to `enable()`. */
  enabled?: boolean;
}

/**
 * The patches, as an OpenTelemetry instrumentation. All instances control the one runtime.
 * It does not extend `InstrumentationBase`, whose hooks would slow every `require` and miss ES modules.
 */
export class LlmStreamInstrumentation implements Instrumentation<LlmStreamInstrumentationConfig> {
  readonly instrumentationName: string = PRODUCT_NAME;
  readonly instrumentationVersion: string = PRODUCT_VERSION;
  private enabled: boolean;

  /** Adds its options to those in force. After `disable()`, only an explicit `enabled: true` enables. */
  constructor({ enabled, ...options }: LlmStreamInstrumentationConfig = {}) {
    runtime.configure(mergeOptions(runtime.options, options));
    this.enabled = enabled ?? true;
    if (enabled ?? !runtime.wasDisabled) this.enable();
  }

  enable(): void {
    runtime.enable();
  }

  /** New calls pass through unmeasured. Streams that are open are measured to their end. */
  disable(): void {
    runtime.disable();
  }

  isEnabled(): boolean {
    return runtime.isEnabled;
  }

  /** For a client that no module hook can see: one that is bundled, or was imported earlier. Pass what it exports. */
  patch(packageName: string, exports: unknown): void {
    patchByHand(packageName, exports as ModuleExports);
  }

  setTracerProvider(provider: TracerProvider): void {
    runtime.destination.use({ tracerProvider: provider });
  }

  setMeterProvider(provider: MeterProvider): void {
    // `registerInstrumentations` passes the no-op provider when it runs before the SDK, whose own is then the global one.
    if (provider.constructor.name !== 'NoopMeterProvider') runtime.destination.use({ meterProvider: provider });
  }

  /** Replaces all options given in code. One that is left out goes back to its variable or its default. */
  setConfig({ enabled = true, ...options }: LlmStreamInstrumentationConfig = {}): void {
    runtime.configure(options);
    this.enabled = enabled;
  }

  getConfig(): LlmStreamInstrumentationConfig {
    return { enabled: this.enabled, ...runtime.options };
  }
}
