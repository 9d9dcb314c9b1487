import type { Context } from '@opentelemetry/api';
import { now } from '../support/clock.ts';
import { CONSUMER_CLOSED, type Ending } from './ending.ts';
import type { Failure } from './failure.ts';
import { host } from './host.ts';
import { trackOpen } from './open-work.ts';
import { originIn } from './scope.ts';
import { Work } from './work.ts';

/** As the visitor sent it. All but the method, the scheme, the version and the host is content. */
export interface VisitorRequest {
  readonly method: string;
  readonly scheme: 'http' | 'https';
  readonly httpVersion: string;
  readonly host: string | undefined;
  readonly target: string;
  readonly userAgent: string | undefined;
  readonly forwardedFor: string | undefined;
  peerAddress(): string | undefined;
}

/** What the source knows of the response, at any moment. */
export interface Answer {
  status(): number | undefined;
  route(): string | undefined;
  isCutOff(): boolean;
  release(): void;
}

/** One request to the app's own HTTP server. */
export class ServedRequest extends Work {
  /** Absent if no response was begun. */
  status: number | undefined;
  route: string | undefined;
  /** What the app's handler threw. */
  thrown: Failure | undefined;

  constructor(
    readonly request: VisitorRequest,
    private readonly answer: Answer,
    context: Context,
  ) {
    super(originIn(context), host.settings, now());
    this.startSpan(() => host.spans.ofRequest(this));
    trackOpen(this);
    host.announce('requestStarted', this);
  }

  override get needsHeartbeat(): boolean {
    return false;
  }

  end(ending: Ending): void {
    if (this.ending) return;
    this.status = this.answer.status();
    this.route = this.answer.route();
    this.answer.release();
    this.close(ending, now());
    host.announce('requestServed', this);
  }

  override interrupt(ending: Ending): void {
    this.end(ending);
  }

  /** Node never closes a response that was queued behind another on a connection that broke. */
  override checkUp(): void {
    if (this.answer.isCutOff()) this.end(CONSUMER_CLOSED);
  }
}
