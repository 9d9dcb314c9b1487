// What is said in the terminal of a request's last mile.
import type { ServedView } from '../../core/views.ts';
import { warnOnce } from '../../support/log.ts';
import { milliseconds } from './format.ts';
import { bufferedVerdict } from './verdict.ts';

const MARKS = { streamed: '✔', whole: '✔', buffered: '✖', client_left: '■' } as const;

function titleOf({ request, route }: ServedView): string {
  return `${request.method} ${route ?? '(no route)'}`;
}

export function describeDelivery(served: ServedView): string[] {
  const { outcome, firstArrivalMs, ttftMs, maxDelayMs, unreadMs } = served.delivery!;
  const left = unreadMs === undefined ? '' : `, and providers went on for ${milliseconds(unreadMs)}`;
  const [provider, app, user] = [firstArrivalMs, maxDelayMs, ttftMs].map(milliseconds);
  const way = `provider's first text at ${provider} → the app held text up to ${app} → user's first text at ${user}`;
  return [
    `${MARKS[outcome]} ${titleOf(served)}: ${outcome}${left}`,
    `  ${maxDelayMs === undefined ? 'no text was written' : way}`,
  ];
}

export function warnIfBuffered(served: ServedView): void {
  const { delivery } = served;
  if (delivery?.outcome !== 'buffered') return;
  const advice = delivery.encoding
    ? `The likely cause is its ${delivery.encoding} compression. Call res.flush() after each write, or turn compression off for it, as the header "Cache-Control: no-transform" does.`
    : 'The likely cause is code or a middleware that collects the answer before writing it. Write each chunk as it comes.';
  warnOnce(
    `${titleOf(served)} buffered its stream: ${bufferedVerdict(delivery.maxDelayMs).cause}. ${advice}`,
    `buffered ${titleOf(served)}`,
  );
}
