// Our names as Prometheus stores them, and the query shapes that panels and alerts share.
import { INSTRUMENTS, type Instrument } from '../../src/semconv/instruments.ts';
import { ATTR } from '../../src/semconv/names.ts';

/** stack/prometheus/prometheus.yaml makes this a label. `job` will not do: it may start with a namespace. */
export const SERVICE = 'service.name';

/** The limits are bucket bounds, so the streams beyond them are counted, not estimated. */
export const SLOW_TTFT_SECONDS = 5;
export const STALL_SECONDS = 5;
export const BLOCKED_SECONDS = 1;

/** Prometheus's name for `service.instance.id`. */
export const INSTANCE = 'instance';

/** A live process exports every minute, so one that has missed two exports is gone. */
export const ALIVE = '2m';

/** `portable` does without the `anchored` modifier, which Prometheus before 3.16 refuses by default. */
export type Dialect = 'anchored' | 'portable';

/** Which series a query takes, over what time, and which attributes it keeps apart. */
export interface Slice {
  readonly dialect: Dialect;
  readonly where: readonly string[];
  readonly window: string;
  readonly by: readonly string[];
}

/** Some of a number of things, as two queries with the same labels. */
export interface Portion {
  readonly part: string;
  readonly whole: string;
}

export function label(attribute: string): string {
  return attribute.replaceAll('.', '_');
}

export function match(attribute: string, operator: '=' | '!=' | '=~' | '!~', value: string): string {
  return `${label(attribute)}${operator}${JSON.stringify(value)}`;
}

export function metric({ name, unit, kind }: Instrument): string {
  return (
    label(name) + (unit === 's' ? '_seconds' : unit === '1' ? '_ratio' : '') + (kind === 'counter' ? '_total' : '')
  );
}

export function selector(name: string, where: readonly string[]): string {
  return where.length > 0 ? `${name}{${where.join(', ')}}` : name;
}

export function narrow(slice: Slice, ...where: string[]): Slice {
  return { ...slice, where: [...slice.where, ...where] };
}

type Aggregation = 'sum' | 'min' | 'max';

function aggregate(aggregation: Aggregation, by: readonly string[], query: string): string {
  return by.length > 0 ? `${aggregation} by (${by.map(label).join(', ')}) (${query})` : `${aggregation}(${query})`;
}

/** How far back the portable queries look for a series' value before the window. It bridges a gap in ingestion. */
const EARLIER = '1h';

/** A plain `increase` will not do: it extrapolates, so that a short-lived process's 10 streams read as 15. */
function increase(name: string, { dialect, where, window, by }: Slice): string {
  const series = selector(name, where);
  if (dialect === 'anchored') return aggregate('sum', by, `increase(${series}[${window}] anchored)`);
  const last = `last_over_time(${series}[${window}])`;
  // A series that is new, or that fell because its process restarted, rose from zero.
  return aggregate('sum', by, `(${last} - last_over_time(${series}[${EARLIER}] offset ${window}) >= 0) or ${last}`);
}

/** What a counter rose by, or the sum of a histogram's samples. */
export function total(instrument: Instrument, slice: Slice): string {
  return increase(metric(instrument) + (instrument.kind === 'histogram' ? '_sum' : ''), slice);
}

function samples(histogram: Instrument, slice: Slice): string {
  return increase(`${metric(histogram)}_count`, slice);
}

export function buckets(histogram: Instrument, slice: Slice): string {
  return increase(`${metric(histogram)}_bucket`, { ...slice, by: [...slice.by, 'le'] });
}

export function percentile(percent: number, histogram: Instrument, slice: Slice): string {
  return `histogram_quantile(${percent / 100}, ${buckets(histogram, slice)})`;
}

/** The latest values within the window. A plain selector would keep a killed process's for five minutes. */
export function latest(aggregation: Aggregation, instrument: Instrument, { where, window, by }: Slice): string {
  return aggregate(aggregation, by, `last_over_time(${selector(metric(instrument), where)}[${window}])`);
}

/** A series appears with its first sample, so a part with none is 0 wherever the whole has some. */
function orZero(part: string, whole: string): string {
  return `(${part} or 0 * ${whole})`;
}

/** Several queries as one, each with its name as the value of `attribute`. */
export function together(attribute: string, queries: Readonly<Record<string, string>>): string {
  return Object.entries(queries)
    .map(([name, query]) => `label_replace(${query}, "${label(attribute)}", "${name}", "", "")`)
    .join(' or ');
}

export function share({ part, whole }: Portion): string {
  return `${orZero(part, whole)} / (${whole} > 0)`;
}

export function samplesAbove(bound: number, histogram: Instrument, slice: Slice): Portion {
  if (!histogram.buckets.includes(bound)) {
    throw new Error(`${bound} is not a bucket bound of ${histogram.name}: use one of ${histogram.buckets.join(', ')}`);
  }
  // OTLP gives le="5", and a scrape le="5.0".
  const within = increase(`${metric(histogram)}_bucket`, narrow(slice, match('le', '=~', `${bound}([.]0)?`)));
  const whole = samples(histogram, slice);
  return { part: `(${whole} - ${within})`, whole };
}

export function streamsWhere(matcher: string, slice: Slice): Portion {
  return { part: total(INSTRUMENTS.ended, narrow(slice, matcher)), whole: total(INSTRUMENTS.ended, slice) };
}

/** Exactly the streams that had output have a longest stall. */
export function streamsWithoutOutput(slice: Slice): Portion {
  const whole = total(INSTRUMENTS.ended, slice);
  return { part: `(${whole} - ${orZero(samples(INSTRUMENTS.maxStall, slice), whole)})`, whole };
}

/** Calls, streamed or not, that have an error type other than these. */
export function callsFailedExcept(errorTypes: readonly string[], slice: Slice): Portion {
  const failed = narrow(slice, match(ATTR.errorType, '!~', ['', ...errorTypes].join('|')));
  return { part: samples(INSTRUMENTS.duration, failed), whole: samples(INSTRUMENTS.duration, slice) };
}

/** Takes out of the part those streams that ended with one of these error types, having waited mostly for the app. */
export function lessAppsFault({ part, whole }: Portion, errorTypes: readonly string[], slice: Slice): Portion {
  const byApp = match(ATTR.bottleneck, '=~', 'event_loop|consumer');
  const excused = total(INSTRUMENTS.ended, narrow(slice, byApp, match(ATTR.errorType, '=~', errorTypes.join('|'))));
  return { part: `(${part} - ${orZero(excused, whole)})`, whole };
}

/** Of all tries, those that met a rate limit, whether or not they were sent again. */
export function triesRateLimited(slice: Slice): Portion {
  const tries = (some: Slice): string => {
    const kinds = together('try', {
      resent: total(INSTRUMENTS.retries, some),
      last: samples(INSTRUMENTS.duration, some),
    });
    return aggregate('sum', slice.by, kinds);
  };
  return {
    part: tries(narrow(slice, match(ATTR.httpStatus, '=', '429'))),
    whole: tries(slice),
  };
}

/** Of the responses that were meant as streams and ran to their end, those that were held back. */
export function responsesBuffered(slice: Slice): Portion {
  const endedAs = (outcomes: string): string =>
    total(INSTRUMENTS.deliveryEnded, narrow(slice, match(ATTR.deliveryOutcome, '=~', outcomes)));
  return { part: endedAs('buffered'), whole: endedAs('buffered|streamed') };
}
