/** Under the 4 MiB that gRPC servers and many proxies accept. */
const MAX_REQUEST_BYTES = 3.5 * 1024 * 1024;
/** A limit may be raised, or have been a proxy's passing fault. */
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

  /** A slow collector keeps each copy that it is sent, so the next one gets longer. */
  unansweredAfter(waitedMs: number): void {
    this.waitMs = Math.max(this.waitMs, Math.min(MAX_TIMEOUT_MS, 2 * waitedMs));
  }

  /** The longer wait lasts while the collector is slow. */
  answeredAfter(tookMs: number): void {
    this.waitMs = Math.min(this.waitMs, 2 * tookMs);
  }
}
