// Which series the panels take, and over what time.
import { ATTR } from '../../src/semconv/names.ts';
import { ALIVE, match, SERVICE, type Dialect, type Slice } from './promql.ts';

export const OF_SERVICE = match(SERVICE, '=', '$service');
const CHOSEN = [OF_SERVICE, match(ATTR.requestModel, '=~', '$model'), match(ATTR.taskType, '=~', '$task')];

type SliceBy = (...by: string[]) => Slice;

export interface Slices {
  readonly wholeRange: Slice;
  /** For percentiles and shares: a few exports. */
  readonly moving: SliceBy;
  /** For counts: the bars do not overlap, so they add up to the total. */
  readonly perBar: SliceBy;
  /** For gauges: the processes that still export. */
  readonly alive: SliceBy;
}

export function slicesIn(dialect: Dialect): Slices {
  const slice = (window: string, by: readonly string[]): Slice => ({ dialect, where: CHOSEN, window, by });
  return {
    wholeRange: slice('$__range', []),
    moving: (...by) => slice('$__rate_interval', by),
    perBar: (...by) => slice('$__interval', by),
    alive: (...by) => slice(ALIVE, by),
  };
}

/** For metrics that have no model or task. */
export function ofAnyModel(slice: Slice): Slice {
  return { ...slice, where: [OF_SERVICE] };
}
