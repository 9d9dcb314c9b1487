// sdk-node's readers of the standard variables. It does not export them, so the build takes them from its files.
declare module '#sdk-node/create-from-env' {
  import type { Sampler, SpanLimits } from '@opentelemetry/sdk-trace';
  export function createSamplerFromEnv(): Sampler | undefined;
  export function createSpanLimitsFromEnv(): SpanLimits | undefined;
}

declare module '#sdk-node/utils' {
  import type { TextMapPropagator } from '@opentelemetry/api';
  import type { LoggerProviderOptions } from '@opentelemetry/sdk-logs';
  export function getPropagatorFromEnv(): TextMapPropagator | null | undefined;
  export function setupPropagator(propagator: TextMapPropagator | null | undefined): void;
  export function setupContextManager(manager: undefined): void;
  export function getLoggerProviderConfigFromEnv(): LoggerProviderOptions;
}
