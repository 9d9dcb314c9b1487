// Core → the two gauges: how long streams have been silent, and how much of a rate limit is left.
import type { Listener } from '../core/host.ts';
import type { CallView } from '../core/views.ts';
import type { Destination } from './destination.ts';
import { INSTRUMENTS } from './instruments.ts';
import { requestLabels } from './metrics.ts';
import { ATTR } from './names.ts';
import type { Series } from './recorder.ts';

export function gaugesListener(destination: Destination): Listener {
  /** The value that each series of the silence gauge has now, and the longest found in this round of check-ups. */
  const silences = new Map<Series, { shownMs: number; foundMs: number }>();

  function noteSilence(call: CallView, ms: number): void {
    const series = destination.recorder?.series(INSTRUMENTS.longestSilence, requestLabels(call));
    if (!series) return;
    const silence = silences.get(series);
    if (silence) silence.foundMs = Math.max(silence.foundMs, ms);
    else silences.set(series, { shownMs: NaN, foundMs: ms });
  }

  function showSilences(): void {
    for (const [series, silence] of silences) {
      if (silence.foundMs !== silence.shownMs) series.record(silence.foundMs / 1000);
      if (silence.foundMs === 0) silences.delete(series);
      else Object.assign(silence, { shownMs: silence.foundMs, foundMs: 0 });
    }
  }

  return {
    silenceMeasured: (call) => noteSilence(call, call.response.silenceMs),
    checkedUp: showSilences,
    processEnding: showSilences,
    headersCame(call) {
      for (const type of ['requests', 'tokens'] as const) {
        const { remaining, limit } = call.headers![type];
        if (remaining === undefined || !limit) continue;
        const labels = requestLabels(call).with(ATTR.rateLimitType, type);
        destination.recorder?.series(INSTRUMENTS.rateLimitRemaining, labels).record(Math.min(1, remaining / limit));
      }
    },
  };
}
