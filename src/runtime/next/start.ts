import { keepRequestInContext } from '../../instrumentation/server/next-context.ts';
import { guarded } from '../../support/log.ts';
import { LlmStreamInstrumentation } from '../instrumentation.ts';
import { runtime } from '../runtime.ts';
import { flush } from '../start.ts';
import { AfterResponse, isOnPlatform } from './after-response.ts';
import { adoptEarlyRequests } from './early-requests.ts';
import { learnRoutesFromSpans } from './routes.ts';

const afterResponse = new AfterResponse(flush);

/** What `register` of `streamscope/next` does. After a preload, or a second time, it adds only what is missing. */
export function startInNext(): void {
  guarded('starting in Next.js', () => {
    const wasWatching = runtime.isEnabled;
    if (!new LlmStreamInstrumentation().isEnabled()) return;
    runtime.startWhatIsMissing();
    runtime.installed(runtime.listen(afterResponse.listener));
    if (runtime.sdk) runtime.sdk.nextRequests.watcher = afterResponse;
    keepRequestInContext();
    if (isOnPlatform()) learnRoutesFromSpans();
    if (!wasWatching) adoptEarlyRequests();
  });
}
