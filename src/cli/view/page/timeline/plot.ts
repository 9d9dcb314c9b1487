// uPlot gives the time axis, the cursor and drag-to-zoom. The lanes are painted in its draw hook.
import uPlot from 'uplot';
import { LANES, type Chunk, type Lane, type Stretch, type Timeline } from '../../api.ts';
import { AXIS_HEIGHT, LANE_HEIGHT, LANE_TOPS, LANES_BOTTOM } from './layout.ts';
import { Painter } from './painter.ts';

export interface Pointed {
  readonly chunk: Chunk;
  /** How far across the plot it is, from 0 to 1. */
  readonly share: number;
}

const MIN_SHOWN_MS = 0.1;
const POINTER_REACH_PX = 24;
const WHEEL_PX_PER_DOUBLING = 120;

export class Plot {
  private readonly plot: uPlot;
  private readonly whole: Stretch;
  private readonly stopListening = new AbortController();
  private readonly observers: readonly (ResizeObserver | MutationObserver)[];
  private shown: Stretch;
  private chosen: Chunk | undefined;

  constructor(
    holder: HTMLElement,
    private readonly timeline: Timeline,
    zoomed: Stretch | undefined,
    private readonly onPoint: (pointed: Pointed | undefined) => void,
    onShow: (range: string) => void,
  ) {
    this.whole = { from: 0, to: Math.max(MIN_SHOWN_MS, timeline.durationMs) * 1.01 };
    this.shown = zoomed ?? this.whole;
    const painter = new Painter(holder, timeline);
    const size = (): { width: number; height: number } => ({
      width: holder.clientWidth,
      height: LANES_BOTTOM + AXIS_HEIGHT,
    });
    const options: uPlot.Options = {
      ...size(),
      padding: [0, 24, 0, 8],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: true, y: false, dist: 4 } },
      scales: { x: { time: false, min: this.shown.from, max: this.shown.to }, y: { range: [0, 1] } },
      series: [{}, {}],
      axes: [
        {
          size: AXIS_HEIGHT,
          space: 90,
          font: painter.fontOf('normal'),
          stroke: () => painter.colourOf('muted'),
          grid: { stroke: () => painter.colourOf('line'), width: 1 },
          ticks: { show: false },
          values: (_plot, splits, _axis, _space, stepMs) => splits.map((ms) => axisLabel(ms, stepMs)),
        },
        { show: false },
      ],
      hooks: {
        setScale: [
          ({ scales: { x } }) => {
            this.shown = { from: x!.min!, to: x!.max! };
            onShow(this.zoomed ? `${x!.min!.toFixed(1)} to ${x!.max!.toFixed(1)} ms` : '');
          },
        ],
        setCursor: [({ cursor }) => cursor.event && this.point(cursor.left!, cursor.top!)],
        draw: [(plot) => painter.paint(plot, this.chosen)],
      },
    };
    this.plot = new uPlot(
      options,
      [
        [this.whole.from, this.whole.to],
        [null, null],
      ],
      holder,
    );

    const { signal } = this.stopListening;
    const repaint = (): void => this.plot.redraw(false, true);
    this.plot.over.addEventListener('wheel', (event) => this.onWheel(event), { signal, passive: false });
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', repaint, { signal });
    const resizes = new ResizeObserver(() => this.plot.setSize(size()));
    const themeChanges = new MutationObserver(repaint);
    resizes.observe(holder);
    themeChanges.observe(document.documentElement, { attributeFilter: ['style'] });
    this.observers = [resizes, themeChanges];
  }

  /** What is shown, unless that is everything. */
  get zoomed(): Stretch | undefined {
    return this.shownMs < this.whole.to ? this.shown : undefined;
  }

  destroy(): void {
    this.stopListening.abort();
    for (const observer of this.observers) observer.disconnect();
    this.plot.destroy();
    this.onPoint(undefined);
  }

  reset(): void {
    this.choose(undefined);
    this.show(0, this.whole.to);
  }

  /** A stretch, with some room on either side. */
  frame({ from, to }: Stretch): void {
    this.show(from - (to - from) / 4, (to - from) * 1.5);
  }

  zoom(factor: number, around: number = this.chosen ? timeOf(this.chosen) : this.shown.from + this.shownMs / 2): void {
    const lengthMs = Math.max(MIN_SHOWN_MS, this.shownMs / factor);
    this.show(around - ((around - this.shown.from) * lengthMs) / this.shownMs, lengthMs);
  }

  pan(share: number): void {
    this.show(this.shown.from + share * this.shownMs, this.shownMs);
  }

  /** Chooses a later or an earlier chunk, and brings it into view. */
  step(by: number): void {
    const { chunks } = this.timeline;
    const firstShown = (): number => chunks.findIndex((chunk) => timeOf(chunk) >= this.shown.from);
    const index = this.chosen || !Number.isFinite(by) ? chunks.indexOf(this.chosen!) + by : firstShown();
    const chunk = chunks[Math.max(0, Math.min(chunks.length - 1, index))];
    if (!chunk) return;
    if (timeOf(chunk) < this.shown.from || timeOf(chunk) > this.shown.to)
      this.show(timeOf(chunk) - this.shownMs / 2, this.shownMs);
    this.choose(chunk);
  }

  private get shownMs(): number {
    return this.shown.to - this.shown.from;
  }

  private show(from: number, lengthMs: number): void {
    const length = Math.min(this.whole.to, Math.max(MIN_SHOWN_MS, lengthMs));
    const min = Math.max(0, Math.min(from, this.whole.to - length));
    this.shown = { from: min, to: min + length };
    this.plot.setScale('x', { min, max: min + length });
    this.choose(this.chosen);
  }

  /** A pinch comes as a wheel event with `ctrlKey`. A plain turn of the wheel still scrolls the page. */
  private onWheel(event: WheelEvent): void {
    const isZoom = event.ctrlKey || event.metaKey;
    if (!isZoom && !(this.zoomed && Math.abs(event.deltaX) > Math.abs(event.deltaY))) return;
    event.preventDefault();
    if (isZoom) this.zoom(2 ** (-event.deltaY / WHEEL_PX_PER_DOUBLING), this.plot.posToVal(event.offsetX, 'x'));
    else this.pan(event.deltaX / this.plot.over.clientWidth);
  }

  private point(left: number, top: number): void {
    const { chunks } = this.timeline;
    const distanceTo = (lane: Lane): number => Math.abs(LANE_TOPS[lane] + LANE_HEIGHT / 2 - top);
    const lane = LANES.toSorted((a, b) => distanceTo(a) - distanceTo(b))[0]!;
    const at = this.plot.posToVal(left, 'x');
    let nearest: Chunk | undefined;
    let nearestMs = left < 0 ? 0 : (POINTER_REACH_PX * this.shownMs) / this.plot.over.clientWidth;
    for (const chunk of chunks) {
      const awayMs = Math.abs((chunk[lane] ?? Infinity) - at);
      if (awayMs < nearestMs) [nearest, nearestMs] = [chunk, awayMs];
    }
    if (nearest !== this.chosen) this.choose(nearest, nearest?.[lane]);
  }

  private choose(chunk: Chunk | undefined, at: number = chunk ? timeOf(chunk) : 0): void {
    if (chunk !== this.chosen) this.plot.redraw(false);
    this.chosen = chunk;
    this.onPoint(chunk && { chunk, share: Math.max(0, Math.min(1, (at - this.shown.from) / this.shownMs)) });
  }
}

function timeOf({ arrived, read }: Chunk): number {
  return (read ?? arrived)!;
}

function axisLabel(ms: number, stepMs: number): string {
  if (ms === 0) return '0';
  return stepMs >= 500 ? `${ms / 1000} s` : `${Number(ms.toFixed(3))} ms`;
}
