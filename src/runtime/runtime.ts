// The composition root. It owns the settings, the listeners and all that is installed in the process.
import { reportListener } from '../cli/report/report.ts';
import { isSdkDisabled } from '../config/environment.ts';
import type { Options } from '../config/options.ts';
import { resolveSettings, type Settings } from '../config/settings.ts';
import { bindHost, type Host, type Listener, type Steps } from '../core/host.ts';
import { LIBRARIES } from '../instrumentation/libraries.ts';
import { watchLibraries } from '../instrumentation/loader/patcher.ts';
import type { RunningSdk } from '../sdk/sdk.ts';
import { Destination } from '../semconv/destination.ts';
import { metricsListener } from '../semconv/metrics.ts';
import { SpanOutput } from '../semconv/spans.ts';
import { Installations, type Undo } from '../support/installations.ts';
import { guarded, warnOnce } from '../support/log.ts';
import { otelGlobals } from '../support/otel.ts';
import { Listeners } from './listeners.ts';

class Runtime implements Host {
  readonly patches = new Installations();
  readonly destination = new Destination();
  readonly spans = new SpanOutput(this.destination);
  /** The options given in code. They win over variables, which win over defaults. */
  options: Options = {};
  /** Absent until `start()`, and if the app has an SDK of its own. */
  sdk?: RunningSdk;
  private readonly listeners = new Listeners<Steps>();
  private readonly undos: Undo[] = [];
  private resolved?: Settings;
  private wasDisabled = false;
  private isHooked = false;
  private isStarted = false;

  constructor() {
    for (const output of [this.spans.listener, metricsListener(this.destination), reportListener]) this.listen(output);
    for (const { install } of LIBRARIES) if (install) this.patches.add(install);
  }

  get settings(): Settings {
    return (this.resolved ??= resolveSettings({}));
  }

  get isDisabled(): boolean {
    return !this.patches.isOn && (this.wasDisabled || isSdkDisabled());
  }

  get ownsSdk(): boolean {
    return this.sdk !== undefined;
  }

  /** Replaces the options for the calls that start from now on. Throws on a mistake, and then changes nothing. */
  configure(options: Options): void {
    this.resolved = resolveSettings(options);
    this.options = options;
  }

  installed(undo: Undo): void {
    this.undos.push(undo);
  }

  listen(listener: Listener): Undo {
    return this.listeners.add(listener);
  }

  announce<Step extends keyof Steps>(step: Step, subject: Steps[Step]): void {
    this.listeners.announce(step, subject);
  }

  enable(): void {
    this.wasDisabled = false;
    if (isSdkDisabled()) return;
    this.patches.switchOn();
    if (this.isHooked) return;
    this.isHooked = true;
    this.installed(watchLibraries());
  }

  disable(): void {
    this.wasDisabled = true;
    this.patches.switchOff();
  }

  startSdk(): void {
    if (this.isStarted || isSdkDisabled()) return;
    this.isStarted = true;
    if (otelGlobals()?.trace || otelGlobals()?.context) {
      return warnOnce(
        'another OpenTelemetry SDK is already running, so telemetry goes through it. Preload streamscope/instrument to say that this is meant.',
      );
    }
    // Required here, so that an app with its own SDK never runs ours.
    this.sdk = guarded('starting the SDK', () =>
      (require('../sdk/sdk.ts') as typeof import('../sdk/sdk.ts')).startSdk(this.destination),
    );
  }

  /** Takes out all that was installed, newest first, and forgets the options. */
  uninstall(): void {
    this.patches.switchOff();
    for (const undo of this.undos.splice(0).toReversed()) guarded('shutting down', undo);
    this.destination.reset();
    this.options = {};
    this.sdk = this.resolved = undefined;
    this.isHooked = this.isStarted = this.wasDisabled = false;
  }
}

export const runtime = new Runtime();
bindHost(runtime);
