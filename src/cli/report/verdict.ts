import type { Bottleneck } from '../../meter/bottleneck.ts';
import type { StreamFigures } from '../../meter/stream-meter.ts';
import { milliseconds } from './format.ts';

/** A stream's bottleneck, and what that means. */
export function describeVerdict({ bottleneck, localDelayMs, setUp }: StreamFigures): string {
  const meanings: Record<Bottleneck, string> = {
    provider: 'most of the time went to waiting for the model',
    connect: `setting up the connection took ${milliseconds(setUp.connectMs)}`,
    retries: `failed tries took ${milliseconds(setUp.retryMs)}`,
    event_loop: `this process was too busy to read for ${milliseconds(localDelayMs)}`,
    consumer: "the stream waited for the app's own code",
  };
  return `${bottleneck}: ${meanings[bottleneck]}`;
}
