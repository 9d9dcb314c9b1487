import { describe, expect, test } from 'vitest';
import { LoopMeter, MAX_RECENT_BLOCKS } from '../../src/meter/loop-meter.ts';
import { MAX_SERIES_ENTRIES, Series } from '../../src/meter/series.ts';
import { addSeriesEvent } from '../../src/semconv/series-events.ts';

function blocksOf(loop, start, end) {
  const { times = [], sizes } = loop.blocksBetween(start, end) ?? {};
  return times.map((at, index) => [at, sizes[index]]);
}

function loopAfter(beats) {
  const loop = new LoopMeter(() => 0);
  for (const at of beats) loop.beat(at);
  return loop;
}

describe('blocks, as start and length', () => {
  // prettier-ignore
  test.each([
    ['ordinary turns are none', [0, 10, 59, 69], [0, 80], []],
    ['a block runs from when a beat was due', [0, 10, 120, 130], [0, 140], [[20, 100]]],
    ['late beats in a row are one block', [0, 100, 200, 210], [0, 220], [[10, 190]]],
    ['a beat on time parts two blocks', [0, 100, 110, 200], [0, 205], [[10, 90], [120, 80]]],
    ['one that is under way counts', [0, 10], [0, 100], [[20, 80]]],
    ['one that is under way continues the last', [0, 100], [0, 200], [[10, 190]]],
    ['they are clipped to the work', [0, 100, 110, 200], [50, 150], [[50, 50], [120, 30]]],
    ['those before and after the work are left out', [0, 100, 110, 120, 200], [100, 125], []],
  ])('%s', (_, beats, [start, end], expected) => {
    expect(blocksOf(loopAfter(beats), start, end)).toEqual(expected);
  });

  test('asking during a block does not change it', () => {
    const loop = loopAfter([0, 100]);
    loop.blocksBetween(0, 200);
    loop.beat(300);
    expect(blocksOf(loop, 0, 300)).toEqual([[10, 290]]);
  });

  test('a rest is no block, and parts two', () => {
    const loop = loopAfter([0, 100]);
    loop.rest();
    for (const at of [1000, 1100]) loop.beat(at);
    expect(blocksOf(loop, 0, 1100).flat()).toEqual([10, 90, 1010, 90]);
  });

  test('only the latest are remembered', () => {
    const beats = Array.from({ length: MAX_RECENT_BLOCKS + 3 }, (_, round) => [round * 100, round * 100 + 10]).flat();
    const blocks = blocksOf(loopAfter(beats), 0, beats.at(-1));
    expect([blocks.length, blocks[0]]).toEqual([MAX_RECENT_BLOCKS, [220, 80]]);
  });
});

describe('a series event', () => {
  function eventsOf(times) {
    const series = new Series();
    for (const [index, at] of times.entries()) series.add(at, index);
    const events = [];
    const work = { startedAt: 1000, origin: { epochOffsetMs: 5000 } };
    addSeriesEvent({ addEvent: (...event) => events.push(event) }, 'name', work, series);
    return events;
  }

  test('is stamped with the start, and counts from there to the microsecond', () => {
    expect(eventsOf([1000.12345, 1020])).toEqual([
      ['name', { 'streamscope.series.offsets_ms': [0.123, 20], 'streamscope.series.sizes': [0, 1] }, [6, 0]],
    ]);
  });

  test('is left out if empty', () => {
    expect(eventsOf([])).toEqual([]);
  });

  test('keeps the earliest entries and counts the rest', () => {
    const [[, attributes]] = eventsOf(Array(MAX_SERIES_ENTRIES + 3).fill(1000));
    expect(attributes['streamscope.series.offsets_ms']).toHaveLength(MAX_SERIES_ENTRIES);
    expect(attributes['streamscope.series.sizes'].at(-1)).toBe(MAX_SERIES_ENTRIES - 1);
    expect(attributes['streamscope.series.dropped']).toBe(3);
  });
});
