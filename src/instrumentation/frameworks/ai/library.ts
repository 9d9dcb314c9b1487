// Vercel's AI SDK reports to our integration. Where its module can be hooked, its functions are also wrapped,
// for what no hook tells: the abort signal, a consumer that leaves, and the calls of object and embedding models.
import { finished } from 'node:stream';
import { FINISHED } from '../../../core/ending.ts';
import { signalOf } from '../../../core/error-endings.ts';
import { guarded } from '../../../support/log.ts';
import type { Method, Undo } from '../../../support/methods.ts';
import { activeContext, runIn } from '../../../support/otel.ts';
import { fields, type Fields } from '../../../wire/json.ts';
import type { Library } from '../../library.ts';
import { markStreamsOf } from '../../measured-streams.ts';
import { withSocketMuted } from '../../network/watch-request.ts';
import { watchResult } from '../../watch.ts';
import { switchable, wrapMethod, type Wrapper } from '../../wrap.ts';
import { CALL_SITE_KEY, integration, isOurs } from './hooks.ts';
import { runModelCall } from './model-call.ts';
import { CallSite } from './operation.ts';

const MODEL_METHODS = new Set<PropertyKey>(['doGenerate', 'doStream', 'doEmbed']);
const globals = globalThis as { AI_SDK_TELEMETRY_INTEGRATIONS?: unknown[] };
const siteOfResult = new WeakMap<object, CallSite>();

function install(): Undo {
  const integrations = (globals.AI_SDK_TELEMETRY_INTEGRATIONS ??= []);
  if (!integrations.some(isOurs)) integrations.push(integration);
  return () => void (integrations.includes(integration) && integrations.splice(integrations.indexOf(integration), 1));
}

function wrapFunction(functionName: string, original: Method): Method {
  return switchable(original, (_, self, [options, ...rest]) => {
    const { experimental_telemetry, telemetry = experimental_telemetry } = fields(options);
    if (fields(telemetry).isEnabled === false) {
      return runIn(withSocketMuted(activeContext()), () => original.call(self, options, ...rest));
    }
    const prepared = guarded('starting an operation', () => prepare(functionName, options, fields(telemetry)));
    if (!prepared) return original.call(self, options, ...rest);
    const { site, watched } = prepared;
    const result = runIn(activeContext().setValue(CALL_SITE_KEY, site), () => original.call(self, watched, ...rest));
    if (functionName === 'streamText') guarded('watching a stream', () => watchReaders(result, site));
    if (site.facts.method.startsWith('stream')) guarded('watching a stream', () => markStreamsOf(result));
    if (!site.facts.endsWithResult) return result;
    return guarded('watching a call', () => endWith(result, site)) ?? result;
  });
}

function endWith(result: Promise<unknown>, site: CallSite): Promise<unknown> {
  const failed = (error: unknown, at: number): void => site.operation?.endWithError(error, at);
  return watchResult({ failed }, result, (_, at) => site.operation?.endAs(FINISHED, at));
}

function prepare(
  functionName: string,
  options: unknown,
  telemetry: Fields,
): { site: CallSite; watched: unknown } | undefined {
  const method = functionName.replace(/LowMemory$/, '');
  const { model, abortSignal } = fields(options);
  if (!model) return undefined;
  const site = new CallSite({
    method,
    signal: weakSignal(signalOf(abortSignal)),
    watchesModel: !method.endsWith('Text') && typeof model === 'object',
    cancelMeansLeaving: functionName !== 'streamText' && !fields(options).experimental_steering,
    // The output is checked against its schema after `onEnd`.
    endsWithResult: method === 'generateText' && fields(options).output !== undefined,
  });
  let watched = fields(options);
  if (site.facts.watchesModel) watched = { ...watched, model: watchModel(fields(model), site) };
  // A call's own integrations replace the global ones.
  const given = telemetry.integrations ?? globals.AI_SDK_TELEMETRY_INTEGRATIONS ?? [];
  const integrations = Array.isArray(given) ? given : [given];
  if (!integrations.some(isOurs))
    watched = { ...watched, telemetry: { ...telemetry, integrations: [integration, ...integrations] } };
  return { site, watched };
}

/** The library's listener on the signal holds the stream, which would never be found abandoned if we held the signal. */
function weakSignal(signal: AbortSignal | undefined): AbortSignal | undefined {
  return signal && (new WeakSignal(signal) as Partial<AbortSignal> as AbortSignal);
}

class WeakSignal {
  private readonly signal: WeakRef<AbortSignal>;

  constructor(signal: AbortSignal) {
    this.signal = new WeakRef(signal);
  }

  get aborted(): boolean {
    return this.signal.deref()?.aborted === true;
  }

  get reason(): unknown {
    return this.signal.deref()?.reason;
  }
}

/** Only the library sees this stand-in. The model's own methods and getters keep their `this`. */
function watchModel(model: Fields, site: CallSite): object {
  const get = (_: object, key: PropertyKey): unknown => {
    const value = Reflect.get(model, key);
    if (typeof value !== 'function') return value;
    if (!MODEL_METHODS.has(key)) return value.bind(model);
    return (settings: unknown): PromiseLike<unknown> => {
      const execute = (): PromiseLike<unknown> => value.call(model, settings);
      const { operation } = site;
      return operation && !operation.ending ? runModelCall(operation, model, settings, execute) : execute();
    };
  };
  return new Proxy({}, { get, has: (_, key) => key in model });
}

/** Each reader gets a branch of a tee, so one that leaves cancels nothing that a hook could see. */
function watchReaders(result: object, site: CallSite): void {
  siteOfResult.set(result, site);
  wrapMethod(Object.getPrototypeOf(result), 'teeStream', countReaders);
}

const countReaders: Wrapper = (teeStream, self, args) => {
  const branch = teeStream.apply(self, args);
  const site = siteOfResult.get(self);
  if (site && !site.operation?.ending) guarded('watching a reader', () => followReader(branch, site));
  return branch;
};

function followReader(branch: NodeJS.ReadableStream, site: CallSite): void {
  site.readerCame();
  finished(branch, (error) => {
    if (error) guarded('reading an error', () => site.operation?.endWithError(error));
    else site.readerLeft();
  });
}

export const vercelAi: Library = {
  packageName: 'ai',
  tested: ['7.0.0', '7.1.21'],
  oldestPatched: '7.0.0-0',
  entries: ['dist/index.js'],
  install,
  functions: [
    'streamText',
    'streamTextLowMemory',
    'generateText',
    'streamObject',
    'generateObject',
    'embed',
    'embedMany',
  ],
  wrapFunction,
  // No class is patched. The target has the loader hook the chunk that declares `functions`, and finding
  // `registerTelemetry` shows that this version takes our integration.
  targets: [{ files: ['dist/core-*.js'], path: 'registerTelemetry', patch: () => true }],
};
