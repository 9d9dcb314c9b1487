// Paints a timeline on uPlot's canvas. It draws no more marks than there are pixels, however many chunks there are.
import uPlot from 'uplot';
import { milliseconds } from '../../../report/format.ts';
import {
  LANES,
  type Band,
  type BandKind,
  type Bar,
  type Chunk,
  type Lane,
  type Stretch,
  type Timeline,
} from '../../api.ts';
import { firstFrom } from '../../sorted.ts';
import { LABEL_HEIGHT, LABEL_ROWS, LANE_HEIGHT, LANE_TOPS, LANES_BOTTOM } from './layout.ts';

/** Where a band lies, and the slants of its hatching (0 is level), so that each kind can be told without its colour. */
const BAND_STYLES: Readonly<Record<BandKind, { lanes: readonly [Lane, Lane]; slants: readonly number[] }>> = {
  connect: { lanes: ['arrived', 'arrived'], slants: [0] },
  retry: { lanes: ['arrived', 'arrived'], slants: [-1] },
  fallback: { lanes: ['arrived', 'arrived'], slants: [-1, 0] },
  stall: { lanes: ['arrived', 'arrived'], slants: [1] },
  tool: { lanes: ['read', 'read'], slants: [0] },
  blocked: { lanes: ['arrived', 'written'], slants: [1, -1] },
  held: { lanes: ['written', 'written'], slants: [1] },
  left: { lanes: ['written', 'written'], slants: [-1] },
};
const HATCH_PX = 9;
const MIN_LINK_SPACING_PX = 4;
/** So few are drawn thicker, lest a response that left in one write look like none. */
const FEW_TICKS = 4;
const TEXT_PADDING_PX = 6;

export class Painter {
  private context!: CanvasRenderingContext2D;
  private width = 0;
  private shown: Stretch = { from: 0, to: 1 };
  private readonly colours = new Map<string, string>();

  constructor(
    private readonly holder: HTMLElement,
    private readonly timeline: Timeline,
  ) {}

  /** A canvas cannot read `light-dark()`, so an element resolves it. */
  colourOf(name: string): string {
    this.holder.style.color = `var(--${name})`;
    return getComputedStyle(this.holder).color;
  }

  fontOf(weight: 'normal' | '600'): string {
    return `${weight} 12px ${getComputedStyle(this.holder).fontFamily}`;
  }

  paint({ ctx: context, bbox, scales: { x } }: uPlot, chosen: Chunk | undefined): void {
    const { bands, bars, chunks, ticks, failures } = this.timeline;
    this.context = context;
    this.width = bbox.width / uPlot.pxRatio;
    this.shown = { from: x!.min!, to: x!.max! };
    this.colours.clear();
    context.save();
    context.translate(bbox.left, bbox.top);
    context.scale(uPlot.pxRatio, uPlot.pxRatio);
    this.clip(0, 0, this.width, LANES_BOTTOM);
    Object.assign(context, { font: this.fontOf('normal'), textAlign: 'left', textBaseline: 'middle' });
    for (const lane of LANES) this.fill('lane', 1, 0, LANE_TOPS[lane], this.width, LANE_HEIGHT);
    const shownBands = bands.filter((band) => this.isShown(band));
    for (const bar of bars) if (this.isShown(bar)) this.paintBar(bar, shownBands);
    for (const band of shownBands) this.paintBand(band);
    this.stroke('muted', 0.55, 1, () => this.traceLinks(chunks));
    for (const lane of LANES)
      this.stroke(lane, 1, ticks[lane].length > FEW_TICKS ? 1.5 : 4, () => this.traceTicks(lane));
    context.font = this.fontOf('600');
    for (const { at, label } of failures) if (this.isInView(at)) this.paintFailure(at, label);
    this.paintLabels(shownBands);
    if (chosen) this.stroke('text', 1, 2, () => this.traceChunk(chosen));
    context.restore();
  }

  private paintBar(bar: Bar, bands: readonly Band[]): void {
    const { context } = this;
    const [left, right] = this.edgesOf(bar);
    const middle = LANE_TOPS[bar.lane] + LANE_HEIGHT / 2;
    const labelWidth = context.measureText(bar.label).width + 2 * TEXT_PADDING_PX;
    const labelLeft = (left + right - labelWidth) / 2;
    if (!bar.isWait)
      this.fill(bar.lane, 0.3, left, LANE_TOPS[bar.lane] + 4, Math.max(2, right - left), LANE_HEIGHT - 8);
    else {
      context.setLineDash([2, 3]);
      this.stroke('muted', 1, 1, () => this.line(left, middle, right, middle));
      context.setLineDash([]);
    }
    const isCovered = bands.some((band) => {
      const [from, to] = this.edgesOf(band);
      return BAND_STYLES[band.kind].lanes[0] === bar.lane && from < labelLeft + labelWidth && to > labelLeft;
    });
    if (labelLeft < left || isCovered) return;
    if (bar.isWait) this.fill('lane', 1, labelLeft, middle - 8, labelWidth, 16);
    this.write(bar.label, bar.isWait ? 'muted' : 'text', labelLeft + TEXT_PADDING_PX, middle);
  }

  private paintBand(band: Band): void {
    const { lanes, slants } = BAND_STYLES[band.kind];
    const [left, right] = this.edgesOf(band);
    const width = Math.max(1.5, right - left);
    const [top, bottom] = [LANE_TOPS[lanes[0]], LANE_TOPS[lanes[1]] + LANE_HEIGHT];
    const height = bottom - top;
    this.fill(band.kind, 0.07, left, 0, width, LANES_BOTTOM);
    this.fill(band.kind, 0.16, left, top, width, height);
    this.context.save();
    this.clip(left, top, width, height);
    this.stroke(band.kind, slants.length > 1 ? 0.35 : 0.6, 1, () => {
      for (const slant of slants) {
        if (slant === 0) for (let y = top + HATCH_PX / 2; y < bottom; y += HATCH_PX) this.line(left, y, right, y);
        else
          for (let x = left - height; x < right + height; x += HATCH_PX) this.line(x, bottom, x + slant * height, top);
      }
    });
    this.context.restore();
  }

  private paintFailure(at: number, label: string): void {
    const { width } = this.context.measureText(label);
    const left = Math.max(0, this.xOf(at) - width + TEXT_PADDING_PX);
    const top = LANE_TOPS.arrived + LANE_HEIGHT + 3;
    this.fill('card', 0.9, left - 3, top, width + 6, 16);
    this.write(label, 'bad', left, top + 9);
  }

  /** The longest bands get their labels first. One that finds no room is still in the legend. */
  private paintLabels(bands: readonly Band[]): void {
    const rows = Array.from({ length: LABEL_ROWS }, (): Stretch[] => []);
    for (const band of bands.toSorted((a, b) => b.to - b.from - (a.to - a.from))) {
      const [left, right] = this.edgesOf(band);
      if (right - left < this.width / 100 && band.kind !== 'left') continue;
      const text = `${band.label} · ${milliseconds(band.to - band.from)}`;
      const width = this.context.measureText(text).width + 2 * TEXT_PADDING_PX;
      const from = Math.max(0, Math.min(left, this.width - width));
      const to = Math.max(right, from + width);
      const row = rows.findLastIndex((taken) => taken.every((other) => other.to <= from || other.from >= to));
      if (row < 0) continue;
      rows[row]!.push({ from, to });
      this.fill(band.kind, 1, left, (row + 1) * LABEL_HEIGHT, Math.max(1.5, right - left), 2);
      this.write(text, band.kind, from + TEXT_PADDING_PX, (row + 0.55) * LABEL_HEIGHT);
    }
  }

  private traceTicks(lane: Lane): void {
    const ticks = this.timeline.ticks[lane];
    const msPerPixel = (this.shown.to - this.shown.from) / this.width;
    let index = firstFrom(ticks, this.shown.from);
    while (index < ticks.length && ticks[index]! <= this.shown.to) {
      const x = this.xOf(ticks[index]!);
      this.line(x, LANE_TOPS[lane] + 4, x, LANE_TOPS[lane] + LANE_HEIGHT - 4);
      index = Math.max(index + 1, firstFrom(ticks, ticks[index]! + msPerPixel));
    }
  }

  /** A line's slant is the time that a chunk waited between two lanes. */
  private traceLinks(chunks: readonly Chunk[]): void {
    const spacingMs = (MIN_LINK_SPACING_PX * (this.shown.to - this.shown.from)) / this.width;
    const lastDrawn = new Map<Lane, Stretch>();
    for (const chunk of chunks) {
      for (const [upper, lower] of linksOf(chunk)) {
        const link = { from: chunk[upper]!, to: chunk[lower]! };
        const last = lastDrawn.get(lower);
        const isCrowded =
          last && Math.abs(link.from - last.from) < spacingMs && Math.abs(link.to - last.to) < spacingMs;
        if (isCrowded || !(this.isInView(link.from) || this.isInView(link.to))) continue;
        lastDrawn.set(lower, link);
        this.traceLink(chunk, upper, lower);
      }
    }
  }

  private traceChunk(chunk: Chunk): void {
    for (const [upper, lower] of linksOf(chunk)) this.traceLink(chunk, upper, lower);
    for (const lane of LANES) {
      const x = this.xOf(chunk[lane] ?? NaN);
      this.line(x, LANE_TOPS[lane], x, LANE_TOPS[lane] + LANE_HEIGHT);
    }
  }

  private traceLink(chunk: Chunk, upper: Lane, lower: Lane): void {
    this.line(this.xOf(chunk[upper]!), LANE_TOPS[upper] + LANE_HEIGHT, this.xOf(chunk[lower]!), LANE_TOPS[lower]);
  }

  private isShown({ from, to }: Stretch): boolean {
    return to >= this.shown.from && from <= this.shown.to;
  }

  private isInView(at: number): boolean {
    return at >= this.shown.from && at <= this.shown.to;
  }

  private xOf(at: number): number {
    return ((at - this.shown.from) / (this.shown.to - this.shown.from)) * this.width;
  }

  private edgesOf({ from, to }: Stretch): [number, number] {
    return [Math.max(0, this.xOf(from)), Math.min(this.width, this.xOf(to))];
  }

  private use(colour: string, alpha: number): void {
    if (!this.colours.has(colour)) this.colours.set(colour, this.colourOf(colour));
    this.context.fillStyle = this.context.strokeStyle = this.colours.get(colour)!;
    this.context.globalAlpha = alpha;
  }

  private fill(colour: string, alpha: number, left: number, top: number, width: number, height: number): void {
    this.use(colour, alpha);
    this.context.fillRect(left, top, width, height);
  }

  private write(text: string, colour: string, left: number, middle: number): void {
    this.use(colour, 1);
    this.context.fillText(text, left, middle);
  }

  private stroke(colour: string, alpha: number, lineWidth: number, trace: () => void): void {
    this.use(colour, alpha);
    this.context.lineWidth = lineWidth;
    this.context.beginPath();
    trace();
    this.context.stroke();
  }

  private line(fromX: number, fromY: number, toX: number, toY: number): void {
    this.context.moveTo(fromX, fromY);
    this.context.lineTo(toX, toY);
  }

  private clip(left: number, top: number, width: number, height: number): void {
    this.context.beginPath();
    this.context.rect(left, top, width, height);
    this.context.clip();
  }
}

/** Each lane that saw the chunk, with the next one that did. */
function linksOf(chunk: Chunk): [Lane, Lane][] {
  const seen = LANES.filter((lane) => chunk[lane] !== undefined);
  return seen.slice(1).map((lower, index) => [seen[index]!, lower]);
}
