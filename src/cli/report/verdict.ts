// Where a stream's time went and what to do about it, as the terminal and the page say it.
import type { Bottleneck } from '../../meter/bottleneck.ts';
import { milliseconds } from './format.ts';

/** A silence in mid-answer that a reader notices. */
export const NOTABLE_STALL_MS = 500;

/** Two clauses, with no capital and no full stop. */
export interface Verdict {
  readonly cause: string;
  readonly advice: string;
}

type Figures = Readonly<Partial<Record<'connectMs' | 'retryMs' | 'localDelayMs' | 'maxStallMs', number>>>;

const VERDICTS: Readonly<Record<Bottleneck, (figures: Figures) => Verdict>> = {
  provider: ({ maxStallMs = 0 }) => {
    const cause = 'most of the time went to waiting for the model';
    if (maxStallMs < NOTABLE_STALL_MS) return { cause, advice: 'to speed it up, use a faster model or ask for less' };
    return {
      cause: `${cause}, which stalled for ${milliseconds(maxStallMs)}`,
      advice: 'if that recurs, tell the provider or use another',
    };
  },
  connect: ({ connectMs }) => ({
    cause: `setting up the connection took ${milliseconds(connectMs)}`,
    advice: 'reuse one client so that its connections stay open, and check DNS and any proxy',
  }),
  retries: ({ retryMs }) => ({
    cause: `failed tries took ${milliseconds(retryMs)}`,
    advice: 'check your rate limits, or give up on a failing provider sooner',
  }),
  event_loop: ({ localDelayMs }) => ({
    cause: `this process was too busy to read for ${milliseconds(localDelayMs)}`,
    advice: 'move the synchronous work to a worker thread, or split it up',
  }),
  consumer: () => ({
    cause: "the stream waited for the app's own code",
    advice: 'do less for each chunk, or take that work out of the read loop',
  }),
};

export function isBottleneck(name: string | undefined): name is Bottleneck {
  return name !== undefined && Object.hasOwn(VERDICTS, name);
}

export function streamVerdict(bottleneck: Bottleneck, figures: Figures): Verdict {
  return VERDICTS[bottleneck](figures);
}

export function bufferedVerdict(maxDelayMs: number | undefined): Verdict {
  return {
    cause: `text waited up to ${milliseconds(maxDelayMs)} to be written`,
    advice: 'write each chunk as it comes, and flush any compression after it',
  };
}
