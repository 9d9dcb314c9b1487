// The panels that say whose fault a slow stream is.
import { INSTRUMENTS } from '../../src/semconv/instruments.ts';
import { ATTR, STALL_SPAN } from '../../src/semconv/names.ts';
import { OF_MODEL, type Search } from './jaeger-links.ts';
import { bars, lines, type PanelBuilder } from './panels.ts';
import {
  INSTANCE,
  latest,
  match,
  narrow,
  percentile,
  responsesBuffered,
  share,
  together,
  total,
  type Slice,
} from './promql.ts';
import { ofAnyModel, type Slices } from './slices.ts';

const MODEL = ATTR.requestModel;
const ROUTE = ATTR.httpRoute;
const MOST_PROCESSES = 5;
const BUFFERED: Search = { title: 'Buffered responses in Jaeger', tags: { [ATTR.deliveryOutcome]: 'buffered' } };

/** An answer that is sent as one body waits for its last token by design. */
function meantAsStreams(slice: Slice): Slice {
  return narrow(ofAnyModel(slice), match(ATTR.deliveryOutcome, '!=', 'whole'));
}

export function whoseFault({ moving, perBar }: Slices): PanelBuilder[] {
  return [
    lines({
      title: "The user's wait and the provider's, p95",
      description:
        'User: from the request to the first text written to it, for any model. Provider: from the call to its first ' +
        'output. Between them lie your code, fallbacks, tools and reasoning.',
      unit: 's',
      query: together('side', {
        User: percentile(95, INSTRUMENTS.deliveryTtft, meantAsStreams(moving())),
        Provider: percentile(95, INSTRUMENTS.ttft, moving()),
      }),
      legend: ['side'],
    }),
    bars({
      title: 'Bottlenecks',
      description: 'Streams by what took most of their time. The app answers for event_loop and consumer.',
      unit: 'short',
      query: total(INSTRUMENTS.ended, perBar(ATTR.bottleneck)),
      legend: [ATTR.bottleneck],
      search: { title: 'Streams with this bottleneck, in Jaeger', sameAs: [ATTR.bottleneck] },
    }),
  ];
}

export function appsFaults({ moving, perBar }: Slices): PanelBuilder[] {
  return [
    lines({
      title: 'Buffered routes',
      description: 'The share of streamed responses whose text was held back, as by compression. For any model.',
      unit: 'percentunit',
      query: share(responsesBuffered(ofAnyModel(moving(ROUTE)))),
      legend: [ROUTE],
      search: BUFFERED,
    }),
    lines({
      title: 'Text held back, p95',
      description: 'The longest that text which had arrived waited to be written, by route. For any model.',
      unit: 's',
      query: percentile(95, INSTRUMENTS.deliveryMaxDelay, meantAsStreams(moving(ROUTE))),
      legend: [ROUTE],
      search: BUFFERED,
    }),
    lines({
      title: 'Local delay, p95',
      description: `Time that a stream lost to a blocked or saturated event loop, in the ${MOST_PROCESSES} worst processes.`,
      unit: 's',
      query: `topk(${MOST_PROCESSES}, ${percentile(95, INSTRUMENTS.localDelay, moving(INSTANCE))} >= 0)`,
      legend: [INSTANCE],
      search: { title: 'Streams that a busy process held up, in Jaeger', tags: { [ATTR.bottleneck]: 'event_loop' } },
    }),
    bars({
      title: 'Spend after users left',
      description: 'The cost of calls that ended after their user had left, by route. For any model.',
      unit: 'currencyUSD',
      query: total(INSTRUMENTS.unreadCost, ofAnyModel(perBar(ROUTE))),
      legend: [ROUTE],
      search: { title: 'Requests whose user left, in Jaeger', tags: { [ATTR.deliveryOutcome]: 'client_left' } },
    }),
  ];
}

export function providersFaults({ perBar, alive }: Slices): PanelBuilder[] {
  const refusal = [MODEL, ATTR.httpStatus, ATTR.errorType];
  return [
    lines({
      title: 'Streams hanging now',
      description: "The longest present silence of any open stream, as of each process's last export.",
      unit: 's',
      query: latest('max', INSTRUMENTS.longestSilence, alive(MODEL)),
      legend: [MODEL],
      search: { title: "This model's stalls in Jaeger", sameAs: [MODEL], spanName: STALL_SPAN },
    }),
    bars({
      title: 'Retries',
      description: 'Tries that a client sent again, by model and by status or error type.',
      unit: 'short',
      query: total(INSTRUMENTS.retries, perBar(...refusal)),
      legend: refusal,
      search: OF_MODEL,
    }),
    lines({
      title: 'Rate-limit headroom',
      description: "The share of a limit that is left: the lowest that any process's latest response gave.",
      unit: 'percentunit',
      query: latest('min', INSTRUMENTS.rateLimitRemaining, alive(MODEL, ATTR.rateLimitType)),
      legend: [MODEL, ATTR.rateLimitType],
    }),
  ];
}
