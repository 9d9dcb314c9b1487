import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { milliseconds } from '../../../report/format.ts';
import type { Detail } from '../../api.ts';
import { fetchJson } from '../live-rows.ts';
import { lastListHref, Link } from '../navigation.tsx';
import { TimelineCard } from '../timeline/timeline-card.tsx';
import { BlameTag, describeCost, describeTokens, Ending, sentenceOf, timeOfDay } from '../words.tsx';
import { Messages } from './messages.tsx';
import { SpanTree } from './span-tree.tsx';

/** It is loaded again when its trace's `version` changes. */
export function RequestPage({ path, version }: { path: string; version: number | undefined }): JSX.Element {
  const [detail, setDetail] = useState<Detail | null>();
  useEffect(() => {
    let isWanted = true;
    // What is on the screen stays when the store lets the trace go.
    void fetchJson<Detail | null>(`/api${path}`).then(
      (found) => isWanted && setDetail((last) => found ?? last ?? null),
    );
    return () => void (isWanted = false);
  }, [path, version]);
  return (
    <>
      <Link href={lastListHref()} class="back">
        ← All requests
      </Link>
      {detail && <Request detail={detail} />}
      {detail === null && (
        <p class="card note">This request is not here. The viewer keeps only the latest traces, until it is stopped.</p>
      )}
    </>
  );
}

function Request({ detail }: { detail: Detail }): JSX.Element {
  const { row, userTtftMs, timeline, spans, lacksChunkEvents, droppedChunks, droppedSpans } = detail;
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => heading.current!.focus({ preventScroll: true }), []);
  useLayoutEffect(() => void (document.title = `${row.title} · streamscope`), [row.title]);
  const figures = {
    TTFT: milliseconds(row.ttftMs),
    "User's first text": milliseconds(userTtftMs),
    Duration: milliseconds(row.durationMs),
    'Tokens in → out': describeTokens(row),
    Cost: describeCost(row.calls),
  };
  return (
    <>
      <div class="heading">
        <div>
          <h1 ref={heading} tabIndex={-1}>
            {row.title} <Ending row={row} />
          </h1>
          <p class="muted">
            {[row.model, row.task, spans[0]?.service, timeOfDay(row.startedAt)].filter(Boolean).join(' · ')}
          </p>
        </div>
        <dl class="figures">
          {Object.entries(figures).map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
        </dl>
      </div>
      <section class="card story">
        <p class="sentence">
          {row.blame && <BlameTag blame={row.blame} />} <span>{sentenceOf(row)}</span>
        </p>
        <TimelineCard timeline={timeline} />
        {lacksChunkEvents && (
          <p class="note">
            Chunk events are off, so this is drawn from the spans alone. To see each chunk, start your app with{' '}
            <code>npx streamscope view -- COMMAND</code>, or set <code>STREAMSCOPE_STREAM_CHUNK_CAPTURE=full</code>.
          </p>
        )}
        {droppedChunks > 0 && (
          <p class="note">{droppedChunks} chunks were past the limit on a span's events, and are not drawn.</p>
        )}
        {droppedSpans > 0 && (
          <p class="note">This trace is too large to keep whole: its {droppedSpans} earliest spans were let go.</p>
        )}
      </section>
      <SpanTree spans={spans} durationMs={timeline.durationMs} />
      <Messages spans={spans} />
    </>
  );
}
