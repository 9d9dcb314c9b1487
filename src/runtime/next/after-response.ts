// A serverless platform freezes the process once it has answered, unless it has been given a promise to wait for.
import { servedIn } from '../../core/context.ts';
import type { Listener } from '../../core/host.ts';
import { hasEnded, type ServedView, type WorkView } from '../../core/views.ts';
import type { RequestSpan, RequestWatcher } from '../../sdk/next-requests.ts';
import { now } from '../../support/clock.ts';
import { activeContext } from '../../support/otel.ts';

interface Platform {
  waitUntil?(promise: Promise<unknown>): void;
}

type RequestContexts = Record<symbol, { get(): Platform | undefined } | undefined>;

interface Hold {
  readonly platform: Platform;
  readonly served: ServedView | undefined;
  isDone(): boolean;
  /** Whether it may outlast the response, as a call may. */
  readonly mayLinger: boolean;
  answeredAt?: number;
  /** Absent once we have let go. */
  release: ((flushing: Promise<void>) => void) | undefined;
}

/** Where Next.js's own `after` finds the platform's `waitUntil`. `next start` sets nothing here. */
const REQUEST_CONTEXT = Symbol.for('@next/request-context');
/** How long a call may outlast its response before we let go. The platform may bill this time. */
const GRACE_MS = 5000;

export function isOnPlatform(): boolean {
  return REQUEST_CONTEXT in globalThis;
}

/** Keeps each invocation alive until its response and its calls have ended and been flushed. */
export class AfterResponse implements RequestWatcher {
  private readonly holds = new Set<Hold>();
  private nextFlush: Promise<void> | undefined;

  /** Calls are held too, since their request may be unsampled, or be traced by another SDK. */
  readonly listener: Listener = {
    callStarted: (call) => this.holdWork(call),
    operationStarted: (operation) => this.holdWork(operation),
    callEnded: () => this.review(),
    operationEnded: () => this.review(),
    requestServed: () => this.review(),
    checkedUp: () => this.review(),
  };

  constructor(private readonly flush: () => Promise<void>) {}

  requestStarted(span: RequestSpan): void {
    this.hold(() => span.ended, false);
  }

  requestEnded(): void {
    this.review();
  }

  private holdWork(work: WorkView): void {
    this.hold(() => hasEnded(work), true);
  }

  private hold(isDone: () => boolean, mayLinger: boolean): void {
    const platform = (globalThis as unknown as RequestContexts)[REQUEST_CONTEXT]?.get();
    const served = platform && servedIn(activeContext());
    platform?.waitUntil?.(new Promise((release) => this.holds.add({ platform, served, isDone, mayLinger, release })));
  }

  private review(): void {
    for (const hold of this.holds) {
      const { platform, served, release } = hold;
      if (hold.isDone() && (!served || served.ending)) {
        this.holds.delete(hold);
        // Work that we let go of may still end in its invocation, as it does inside the app's own `after`.
        if (release) release(this.flushSoon());
        else platform.waitUntil?.(this.flushSoon());
      } else if (release && isAnswered(hold) && now() - (hold.answeredAt ??= now()) > GRACE_MS) {
        hold.release = undefined;
        release(this.flushSoon());
      }
    }
  }

  /** One flush for all that ends together, the spans that Next.js ends just after the response included. */
  private flushSoon(): Promise<void> {
    return (this.nextFlush ??= new Promise((resolve) => setTimeout(resolve)).then(() => {
      this.nextFlush = undefined;
      return this.flush();
    }));
  }
}

/** Without a served request, a call's grace starts at once: the hold on Next.js's own span covers the response. */
function isAnswered({ served, mayLinger }: Hold): boolean {
  return served ? served.ending !== undefined || served.leftAt !== undefined : mayLinger;
}
