/** Under the 4 MiB that gRPC servers and many proxies accept. */
const MAX_REQUEST_BYTES = 3.5 * 1024 * 1024;
/** A learned size limit expires, since the collector's may be raised, or a proxy may have refused by mistake. */
const REMEMBER_SIZE_MS = 600_000;
const MAX_TIMEOUT_MS = 240_000;

/** What one collector has shown of how much it takes in a request, and of how long it needs to answer. */
export class RequestLimits {
  private learnedBytes = MAX_REQUEST_BYTES;
  private learnedUntil = -Infinity;
  private waitMs: number;

  constructor(private readonly firstTimeoutMs: number) {
    this.waitMs = firstTimeoutMs;
  }

  get maxBytes(): number {
    return performance.now() < this.learnedUntil ? this.learnedBytes : MAX_REQUEST_BYTES;
  }

  get timeoutMs(): number {
    return Math.max(this.firstTimeoutMs, this.waitMs);
  }

  keepUnder(bytes: number): void {
    this.learnedBytes = Math.min(this.maxBytes, bytes);
    this.learnedUntil = performance.now() + REMEMBER_SIZE_MS;
  }

  /** Doubles the timeout. A slow collector may have stored the request, and then each retry is a duplicate. */
  unansweredAfter(waitedMs: number): void {
    this.waitMs = Math.max(this.waitMs, Math.min(MAX_TIMEOUT_MS, 2 * waitedMs));
  }

  /** Lowers a raised timeout to twice the time of the latest answer. */
  answeredAfter(tookMs: number): void {
    this.waitMs = Math.min(this.waitMs, 2 * tookMs);
  }
}
