import { host } from '../core/host.ts';
import { listenTo } from '../support/channels.ts';
import { now } from '../support/clock.ts';
import { ownServers } from '../support/own-servers.ts';

const REQUEST_CHANNELS = ['http.server.request.start', 'http2.server.stream.created'];
const EAGER_BURST = 10;
const EAGER_INTERVAL_MS = 200;

/**
 * Whether the process has served a request. Until then it has no SIGTERM listener of ours, so a signal would lose the
 * spans that wait for their batch, and a blocking call would delay them. So they are sent as they end, at a limited rate.
 */
export class Serving {
  hasBegun = false;
  private allowance = EAGER_BURST;
  private reckonedAt = now();

  constructor(onRequest: () => void) {
    const noteRequest = (): void => {
      this.hasBegun = true;
      onRequest();
    };
    const onMessage = ({ server }: { server?: object }): void => {
      if (!server || !ownServers.has(server)) noteRequest();
    };
    for (const channel of REQUEST_CHANNELS) host.installed(listenTo(channel, onMessage));
    // A request that Next.js took before we had started is on no channel.
    host.installed(host.listen({ requestStarted: () => this.hasBegun || noteRequest() }));
  }

  /** Whether a batch may skip its delay. Each yes counts against the rate. */
  maySendNow(): boolean {
    if (this.hasBegun) return false;
    const at = now();
    this.allowance = Math.min(EAGER_BURST, this.allowance + (at - this.reckonedAt) / EAGER_INTERVAL_MS);
    this.reckonedAt = at;
    if (this.allowance < 1) return false;
    this.allowance--;
    return true;
  }
}
