import type { Context } from '@opentelemetry/api';
import type { Settings } from '../config/settings.ts';
import { now } from '../support/clock.ts';
import { settingsUnder } from './call.ts';
import { attemptIn } from './context.ts';
import type { Ending } from './ending.ts';
import { host } from './host.ts';
import { originIn } from './scope.ts';
import { Work } from './work.ts';

interface ScopeSubject {
  readonly kind: 'invocation' | 'node' | 'tool';
  readonly name: string | undefined;
  readonly callId?: string;
}

/** One run of the app's own code: an invocation, a node or a tool. Only a tool can run outside any scope. */
export class ScopeRun extends Work {
  /** What the body threw, for in-process observers. */
  error: unknown;

  constructor(
    readonly subject: ScopeSubject,
    context: Context,
    settings: Settings = settingsUnder(attemptIn(context)),
  ) {
    super(originIn(context), settings, now());
    this.startSpan(() => host.spans.ofScope(this));
    this.tracking.opened();
    host.announce('scopeStarted', this);
  }

  end(ending: Ending, error?: unknown): void {
    if (this.ending) return;
    this.error = error;
    this.close(ending, now());
    host.announce('scopeEnded', this);
  }

  override interrupt(ending: Ending): void {
    this.end(ending);
  }
}
