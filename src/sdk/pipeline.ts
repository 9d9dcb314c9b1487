// What the three signals' pipelines share.
import { positiveVariable } from '../config/environment.ts';
import type { Batching } from './export/batch-queue.ts';

export interface Pipeline {
  /** Hands on what is held, without waiting for anything. */
  emptyNow(): void;
  forceFlush(): Promise<unknown>;
  shutdown(): Promise<unknown>;
}

const BATCH_SIZE = 512;
/** With the time that sending takes, under the second that a killed process may lose. */
const BATCH_DELAY_MS = 750;

/** The batching that the variables with this prefix ask for. A delay that the user has set is kept. */
export function batchingOf<Item>(prefix: string, isUrgent: () => boolean): Batching<Item> {
  const delayMs = positiveVariable(`${prefix}_SCHEDULE_DELAY`);
  return {
    maxItems: positiveVariable(`${prefix}_MAX_EXPORT_BATCH_SIZE`) ?? BATCH_SIZE,
    delayMs: delayMs ?? BATCH_DELAY_MS,
    isUrgent: delayMs ? () => false : isUrgent,
  };
}
