import type { ReadableSpan, Span, SpanProcessor } from '@opentelemetry/sdk-trace';
import { guarded } from '../support/log.ts';
import { isNextRequest } from './next-scrubber.ts';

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

  /** Under the preload alone, `onRequest` is how the runtime learns that the app is Next.js. */
  constructor(private readonly onRequest: () => void) {}

  onStart(span: Span): void {
    if (!isNextRequest(span)) return;
    guarded('following a request', this.onRequest);
    guarded('following a request', () => this.watcher?.requestStarted(span));
  }

  onEnd(span: ReadableSpan): void {
    if (this.watcher && isNextRequest(span)) guarded('following a request', () => this.watcher?.requestEnded());
  }

  async forceFlush(): Promise<void> {}

  async shutdown(): Promise<void> {}
}
