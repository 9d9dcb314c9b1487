// A serverless platform freezes the process once it has answered, unless it has been given a promise to wait for.
import { getRPCMetadata } from '@opentelemetry/core';
import type { Listener } from '../../core/host.ts';
import type { RequestWatcher } from '../../sdk/next-requests.ts';
import { activeContext } from '../../support/otel.ts';
import { outsideApp } from '../../support/timers.ts';

type WaitUntil = (promise: Promise<unknown>) => void;
type RequestContexts = Record<symbol, { get(): { waitUntil?: WaitUntil } | undefined } | undefined>;

/** Where Next.js's own `after` finds the platform's `waitUntil`. `next start` sets nothing here. */
const REQUEST_CONTEXT = Symbol.for('@next/request-context');
/** How long a call may outlast its response before we let go. The platform may bill this time. */
const GRACE_MS = 5000;

/** Keeps each invocation alive until its response and its calls have ended and been flushed. */
export class AfterResponse implements RequestWatcher {
  private readonly endings = new WeakMap<object, { promise: Promise<void>; resolve(): void }>();
  private nextFlush: Promise<void> | undefined;

  /** Calls are held too, since their request may be unsampled, or be traced by another SDK. */
  readonly listener: Listener = {
    callStarted: (call) => this.hold(call, GRACE_MS),
    callEnded: (call) => this.ended(call),
    callDelegated: (call) => this.ended(call),
    operationStarted: (operation) => this.hold(operation, GRACE_MS),
    operationEnded: (operation) => this.ended(operation),
    requestServed: (served) => served.span && this.ended(served.span),
  };

  constructor(private readonly flush: () => Promise<void>) {}

  started(span: object): void {
    this.hold(span);
  }

  ended(work: object): void {
    this.endings.get(work)?.resolve();
  }

  private hold(work: object, graceMs?: number): void {
    const platform = (globalThis as unknown as RequestContexts)[REQUEST_CONTEXT]?.get();
    if (!platform?.waitUntil) return;
    const span = getRPCMetadata(activeContext())?.span;
    const response = span?.isRecording() ? this.endOf(span) : Promise.resolve();
    const end = this.endOf(work);
    const flushAtEnd = (): void => platform.waitUntil?.(this.flushSoon());
    platform.waitUntil(
      response.then(async () => {
        // Work that we let go of may still end in this invocation, as it does inside the app's own `after`.
        if (!(await comesWithin(end, graceMs))) end.then(flushAtEnd).catch(() => {});
        await this.flushSoon();
      }),
    );
  }

  private endOf(work: object): Promise<void> {
    let ending = this.endings.get(work);
    if (!ending) {
      let resolve!: () => void;
      const promise = new Promise<void>((done) => (resolve = done));
      this.endings.set(work, (ending = { promise, resolve }));
    }
    return ending.promise;
  }

  /** One flush for all that ends together, the spans that Next.js ends just after the response included. */
  private flushSoon(): Promise<void> {
    return (this.nextFlush ??= new Promise((resolve) => setTimeout(resolve)).then(() => {
      this.nextFlush = undefined;
      return this.flush();
    }));
  }
}

function comesWithin(end: Promise<void>, ms: number | undefined): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = ms === undefined ? undefined : outsideApp(() => setTimeout(resolve, ms, false).unref());
    void end.then(() => (clearTimeout(timer), resolve(true)));
  });
}
