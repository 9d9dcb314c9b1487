// The composition root. It owns the settings, the listeners and all that is installed in the process.
import { reportListener } from '../cli/report/report.ts';
import { isSdkDisabled } from '../config/environment.ts';
import type { Options, OptionValues } from '../config/options.ts';
import { readVariables, resolveSettings, type Settings } from '../config/settings.ts';
import { soonAfterFirstCall } from '../core/first-call.ts';
import { bindHost, type Host, type Listener, type Steps } from '../core/host.ts';
import { LIBRARIES } from '../instrumentation/libraries.ts';
import { watchLibraries } from '../instrumentation/loader/patcher.ts';
import { watchNetwork } from '../instrumentation/network/network.ts';
import { propagateOverHttp2 } from '../instrumentation/network/propagation.ts';
import { watchServers } from '../instrumentation/server/http-server.ts';
import { keepRequestInContext } from '../instrumentation/server/next-context.ts';
import { installWrappers } from '../instrumentation/wrap.ts';
import { lookUpAhead } from '../pricing/cost.ts';
import { loadPriceTable } from '../pricing/price-table.ts';
import { startMetricsOnly, type RunningMetrics } from '../sdk/metrics-only.ts';
import { startSdk, type RunningSdk } from '../sdk/sdk.ts';
import { Destination } from '../semconv/destination.ts';
import { gaugesListener } from '../semconv/gauges.ts';
import { metricsListener } from '../semconv/metrics.ts';
import { SpanOutput } from '../semconv/spans.ts';
import { guarded, warnOnce } from '../support/log.ts';
import type { Undo } from '../support/methods.ts';
import { otelGlobals } from '../support/otel.ts';
import { Listeners } from './listeners.ts';

const LOAD_PRICES_AFTER_MS = 50;
const LOOK_UP_PRICE_AFTER_MS = 62;

class Runtime implements Host {
  readonly destination = new Destination();
  readonly spans = new SpanOutput(this.destination);
  /** The options given in code. They win over variables, which win over defaults. */
  options: Options = {};
  /** Absent until `start()`, and if the app has an SDK of its own. */
  sdk?: RunningSdk;
  /** Our export of metrics alone, beside an app's SDK that has none. */
  metrics?: RunningMetrics;
  isEnabled = false;
  isOutputHeard = false;
  wasDisabled = false;
  private readonly listeners = new Listeners<Steps>();
  private readonly undos: Undo[] = [];
  private resolved?: Settings;
  private fromVariables?: Partial<OptionValues>;
  private state: 'idle' | 'installed' | 'shut down' = 'idle';
  private isStarted = false;

  constructor() {
    const metrics = [metricsListener(this.destination), gaugesListener(this.destination)];
    for (const output of [this.spans.listener, ...metrics, reportListener]) this.listen(output);
  }

  get settings(): Settings {
    return (this.resolved ??= this.resolve({}));
  }

  get isDisabled(): boolean {
    return !this.isEnabled && (this.wasDisabled || this.state === 'shut down' || isSdkDisabled());
  }

  get ownsSdk(): boolean {
    return this.sdk !== undefined;
  }

  /** Replaces the options for the calls that start from now on. Throws on a mistake, and then changes nothing. */
  configure(options: Options): void {
    this.resolved = this.resolve(options);
    this.options = options;
    propagateOverHttp2();
  }

  installed(undo: Undo): void {
    this.undos.push(undo);
  }

  listen(listener: Listener): Undo {
    const remove = this.listeners.add(listener);
    const update = (): void => void (this.isOutputHeard = this.listeners.isHeard('outputReceived'));
    update();
    return () => (remove(), update());
  }

  announce<Step extends keyof Steps>(step: Step, subject: Steps[Step]): void {
    this.listeners.announce(step, subject);
  }

  enable(): void {
    this.wasDisabled = false;
    this.isEnabled = !isSdkDisabled();
    if (!this.isEnabled || this.state === 'installed') return;
    this.state = 'installed';
    for (const install of [
      installWrappers,
      watchNetwork,
      watchServers,
      ...LIBRARIES.flatMap((each) => each.install ?? []),
      watchLibraries,
      () => soonAfterFirstCall(LOAD_PRICES_AFTER_MS, loadPriceTable),
      () => soonAfterFirstCall(LOOK_UP_PRICE_AFTER_MS, ({ request }) => lookUpAhead(request)),
    ]) {
      guarded('installing the patches', () => this.installed(install()));
    }
  }

  disable(): void {
    this.wasDisabled = true;
    this.isEnabled = false;
  }

  startSdk(): void {
    if (this.isStarted || isSdkDisabled()) return;
    this.isStarted = true;
    if (otelGlobals()?.trace || otelGlobals()?.context) {
      return warnOnce(
        'another OpenTelemetry SDK is already running, so telemetry goes through it. Preload streamscope/instrument to say that this is meant.',
      );
    }
    this.sdk = guarded('starting the SDK', () => startSdk(this.destination, keepRequestInContext));
  }

  /** Starts our SDK if there is none, and only our metrics if the app's SDK has no meter provider. */
  startWhatIsMissing(): void {
    if (!otelGlobals()?.trace && !otelGlobals()?.context) return this.startSdk();
    if (this.sdk || this.destination.recorder) return;
    this.metrics = startMetricsOnly(this.destination);
  }

  /** Takes out all that was installed, newest first, and forgets the settings. */
  uninstall(): void {
    for (const undo of this.undos.splice(0).toReversed()) guarded('shutting down', undo);
    this.destination.reset();
    this.options = {};
    this.state = 'shut down';
    this.sdk = this.metrics = this.resolved = this.fromVariables = undefined;
    this.isEnabled = this.isStarted = false;
  }

  private resolve(options: Options): Settings {
    return resolveSettings((this.fromVariables ??= readVariables()), options);
  }
}

export const runtime = new Runtime();
bindHost(runtime);
