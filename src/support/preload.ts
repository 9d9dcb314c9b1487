import { isMainThread, parentPort } from 'node:worker_threads';
import { guarded } from './log.ts';
import type * as Streamscope from '../index.ts';

/** Node runs preloads on its loader thread too, which alone among workers has no parent port. */
export function preload(begin: (streamscope: typeof Streamscope) => unknown): void {
  // By the package's own name, so that the preloads and the app share one copy.
  if (isMainThread || parentPort) guarded('preloading', () => begin(require('streamscope')));
}
