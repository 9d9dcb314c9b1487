import { host } from '../../core/host.ts';
import { warnOnce } from '../../support/log.ts';
import type { HookedFiles } from './hooked-files.ts';

const ENTRIES = { files: ['dist/index.cjs', 'dist/index.mjs', 'build/src/index.js'] };

/** Our own SDK is inlined, so any of these that loads is the app's. */
export const SDK_FILES: HookedFiles = { '@opentelemetry/sdk-node': ENTRIES, '@opentelemetry/sdk-trace-node': ENTRIES };

/** Only one SDK can be the global one, and a second fails to register without a word. */
export function warnOfSecondSdk(packageName: string): void {
  if (!host.ownsSdk) return;
  warnOnce(
    `${packageName} was loaded after streamscope had started its own SDK. Spans go to streamscope's exporters, and the other SDK's get none. To use that SDK, preload streamscope/instrument instead of streamscope/register.`,
    'a second SDK',
  );
}
