// Follows the store by polling: a stream for each tab would use up the six connections that a browser gives a host.
import { useEffect, useState } from 'preact/hooks';
import type { Changes, Row, TraceRows } from '../api.ts';

const POLL_INTERVAL_MS = 300;

interface LiveRows {
  readonly status: 'loading' | 'live' | 'stopped';
  readonly rows: readonly Row[];
  readonly tracesWithoutCalls: number;
  versionOf(traceId: string): number | undefined;
}

export function useLiveRows(): LiveRows {
  const [live, setLive] = useState<LiveRows>({
    status: 'loading',
    rows: [],
    tracesWithoutCalls: 0,
    versionOf: () => undefined,
  });
  useEffect(() => void follow(setLive), []);
  return live;
}

async function follow(show: (update: (last: LiveRows) => LiveRows) => void): Promise<never> {
  const traces = new Map<string, TraceRows>();
  let cursor = '';
  for (;;) {
    const changes = await fetchJson<Changes>(`/api/rows?since=${cursor}`);
    if (!changes) show((last) => (last.status === 'stopped' ? last : { ...last, status: 'stopped' }));
    else if (changes.cursor === cursor) show((last) => (last.status === 'live' ? last : { ...last, status: 'live' }));
    else {
      cursor = changes.cursor;
      if (changes.isWhole) traces.clear();
      for (const trace of changes.traces) traces.set(trace.traceId, trace);
      for (const { traceId, version } of traces.values()) if (version < changes.oldestVersion) traces.delete(traceId);
      const rows = [...traces.values()].flatMap((trace) => trace.rows);
      const { tracesWithoutCalls } = changes;
      show(() => ({ status: 'live', rows, tracesWithoutCalls, versionOf: (id) => traces.get(id)?.version }));
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
  }
}

/** Nothing if the viewer does not answer. */
export function fetchJson<Body>(url: string): Promise<Body | undefined> {
  return fetch(url)
    .then((response) => (response.ok ? response.json() : undefined))
    .catch(() => undefined);
}
