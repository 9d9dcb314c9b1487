// A series → one span event. An event for each entry would push the others out of an SDK that keeps 128.
import type { Attributes, Span } from '@opentelemetry/api';
import type { SeriesView, WorkView } from '../core/views.ts';
import { roundToMicrosecond } from '../support/clock.ts';
import { spanTime } from './attributes.ts';
import { ATTR } from './names.ts';

export function addSeriesEvent(span: Span, name: string, work: WorkView, series: SeriesView | undefined): void {
  if (!series?.times.length) return;
  const attributes: Attributes = {
    [ATTR.seriesOffsetsMs]: series.times.map((at) => roundToMicrosecond(at - work.startedAt)),
    [ATTR.seriesSizes]: [...series.sizes],
  };
  if (series.dropped > 0) attributes[ATTR.seriesDropped] = series.dropped;
  span.addEvent(name, attributes, spanTime(work, work.startedAt));
}
