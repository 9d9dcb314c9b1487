// The three lanes, with their controls, their legend and the times of the chunk under the pointer.
import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { milliseconds } from '../../../report/format.ts';
import { LANES, type Band, type Chunk, type Lane, type Timeline } from '../../api.ts';
import { LANE_TOPS, LANE_HEIGHT } from './layout.ts';
import { Plot, type Pointed } from './plot.ts';

const LANE_NAMES: Readonly<Record<Lane, readonly [string, string]>> = {
  arrived: ['Arrived', 'from the provider'],
  read: ['Read', 'by the app'],
  written: ['Written', 'to the user'],
};
const ZOOM_STEP = 2;
const PAN_STEP = 0.25;

export function TimelineCard({ timeline }: { timeline: Timeline }): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<Plot>(null);
  const [pointed, setPointed] = useState<Pointed>();
  const [shown, setShown] = useState('');
  useLayoutEffect(() => {
    const zoomed = plot.current?.zoomed;
    const created = (plot.current = new Plot(holder.current!, timeline, zoomed, setPointed, setShown));
    return () => created.destroy();
  }, [timeline]);
  const legend = useMemo(() => [...Map.groupBy(timeline.bands, ({ label }) => label).values()], [timeline]);

  function onKeyDown(event: KeyboardEvent): void {
    const { current } = plot;
    const move = (by: number): void => (event.shiftKey ? current!.pan(by * PAN_STEP) : current!.step(by));
    const actions: Record<string, () => void> = {
      ArrowLeft: () => move(-1),
      ArrowRight: () => move(1),
      Home: () => current!.step(-Infinity),
      End: () => current!.step(Infinity),
      '+': () => current!.zoom(ZOOM_STEP),
      '=': () => current!.zoom(ZOOM_STEP),
      '-': () => current!.zoom(1 / ZOOM_STEP),
      '0': () => current!.reset(),
      Escape: () => current!.reset(),
    };
    if (event.ctrlKey || event.metaKey || event.altKey || !actions[event.key]) return;
    event.preventDefault();
    actions[event.key]!();
  }

  return (
    <>
      <div class="timeline">
        <div class="lanes">
          {LANES.map((lane) => (
            <div key={lane} class={lane} style={{ top: `${LANE_TOPS[lane]}px`, height: `${LANE_HEIGHT}px` }}>
              <b>{LANE_NAMES[lane][0]}</b> <span class="muted">{LANE_NAMES[lane][1]}</span>
            </div>
          ))}
        </div>
        <div
          class="plot"
          tabIndex={0}
          role="application"
          aria-label="Timeline"
          aria-describedby="timeline-keys"
          onKeyDown={onKeyDown}
        >
          <div ref={holder} />
          {LANES.map(
            (lane) =>
              timeline.blanks[lane] && (
                <p
                  key={lane}
                  class="blank muted"
                  style={{ top: `${LANE_TOPS[lane]}px`, lineHeight: `${LANE_HEIGHT}px` }}
                >
                  {timeline.blanks[lane]}
                </p>
              ),
          )}
          <div aria-live="polite">{pointed && <ChunkTimes {...pointed} />}</div>
        </div>
      </div>
      <div class="controls">
        <ul class="legend" aria-label="Shaded times">
          {legend.map((bands) => (
            <LegendItem key={bands[0]!.label} bands={bands} show={(band) => plot.current!.frame(band)} />
          ))}
        </ul>
        <span class="muted" data-shown>
          {shown}
        </span>
        <button onClick={() => plot.current!.zoom(ZOOM_STEP)} aria-label="Zoom in">
          +
        </button>
        <button onClick={() => plot.current!.zoom(1 / ZOOM_STEP)} aria-label="Zoom out">
          −
        </button>
        <button onClick={() => plot.current!.reset()}>Fit</button>
      </div>
      <p class="keys muted" id="timeline-keys">
        Drag or pinch to zoom, double-click to fit. Keys: <kbd>←</kbd> <kbd>→</kbd> chunk, with <kbd>Shift</kbd> pan,{' '}
        <kbd>+</kbd> <kbd>−</kbd> zoom, <kbd>0</kbd> fit.
      </p>
    </>
  );
}

function LegendItem({ bands, show }: { bands: Band[]; show: (band: Band) => void }): JSX.Element {
  const lengthOf = ({ from, to }: Band): number => to - from;
  const longest = bands.reduce((a, b) => (lengthOf(b) > lengthOf(a) ? b : a));
  const totalMs = bands.reduce((sum, band) => sum + lengthOf(band), 0);
  return (
    <li>
      <button onClick={() => show(longest)} title="Zoom to it">
        <i style={{ '--band': `var(--${longest.kind})` }} />
        {longest.label}
        {bands.length > 1 && ` ×${bands.length}`} <span class="muted">{milliseconds(totalMs)}</span>
      </button>
    </li>
  );
}

function ChunkTimes({ chunk, share }: Pointed): JSX.Element {
  const side = share > 0.5 ? { right: `calc(${100 - 100 * share}% + 16px)` } : { left: `calc(${100 * share}% + 16px)` };
  const seen = LANES.filter((lane) => chunk[lane] !== undefined);
  return (
    <div class="tip" role="tooltip" style={side}>
      <b>Chunk {chunk.index}</b> <span class="muted">{chunk.chars} characters</span>
      <table>
        <tbody>
          {seen.map((lane, index) => (
            <tr key={lane}>
              <th>{lane === 'written' ? 'Next write' : LANE_NAMES[lane][0]}</th>
              <td class="number">{chunk[lane]!.toFixed(1)} ms</td>
              <td class="number muted">{index > 0 && delayBetween(chunk, seen[index - 1]!, lane)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {chunk.text && <q class="clip">{chunk.text}</q>}
    </div>
  );
}

function delayBetween(chunk: Chunk, from: Lane, to: Lane): string {
  return `+${milliseconds(Math.max(0, chunk[to]! - chunk[from]!))}`;
}
