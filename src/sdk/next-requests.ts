import type { ReadableSpan, Span, SpanProcessor } from '@opentelemetry/sdk-trace';
import { guarded } from '../support/log.ts';
import { isNextRequest } from './next-js.ts';

export interface RequestWatcher {
  started(span: object): void;
  ended(span: object): void;
}

/** Tells of each request that Next.js handles. Its span is the only sign of one where a platform calls it with no HTTP server. */
export class NextRequests implements SpanProcessor {
  watcher: RequestWatcher | undefined;

  onStart(span: Span): void {
    if (this.watcher && isNextRequest(span)) guarded('following a request', () => this.watcher?.started(span));
  }

  onEnd(span: ReadableSpan): void {
    if (this.watcher && isNextRequest(span)) guarded('following a request', () => this.watcher?.ended(span));
  }

  async forceFlush(): Promise<void> {}

  async shutdown(): Promise<void> {}
}
