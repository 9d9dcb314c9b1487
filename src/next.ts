import type * as Streamscope from './index.ts';

/** For Next.js's `instrumentation` file. Call it after any other OpenTelemetry set-up. */
export function register(): void {
  // By the package's own name, so that a preload, this file and the app's routes share one state.
  (require('streamscope') as typeof Streamscope).startInNext();
}
