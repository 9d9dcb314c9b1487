import type { ReadableSpan, Span, SpanProcessor } from '@opentelemetry/sdk-trace';
import { guarded } from '../support/log.ts';
import { keepRequestInContext } from './next-context.ts';
import { isNextRequest } from './next-js.ts';

export interface RequestSpan {
  readonly ended: boolean;
}

export interface RequestWatcher {
  requestStarted(span: RequestSpan): void;
  requestEnded(): void;
}

/** Tells of each request that Next.js handles. Its span is the only sign of one where a platform calls it with no HTTP server. */
export class NextRequests implements SpanProcessor {
  watcher: RequestWatcher | undefined;

  onStart(span: Span): void {
    if (!isNextRequest(span)) return;
    // Under the preload alone, this span is how we learn that the app is Next.js.
    guarded('following a request', keepRequestInContext);
    guarded('following a request', () => this.watcher?.requestStarted(span));
  }

  onEnd(span: ReadableSpan): void {
    if (this.watcher && isNextRequest(span)) guarded('following a request', () => this.watcher?.requestEnded());
  }

  async forceFlush(): Promise<void> {}

  async shutdown(): Promise<void> {}
}
