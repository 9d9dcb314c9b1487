// The one timer from which the process's own delay is known. It beats only around LLM calls.
import { LoopMeter } from '../meter/loop-meter.ts';
import { idleMs, now } from '../support/clock.ts';
import { outsideApp } from '../support/timers.ts';

/** Longer than a connection takes to time out, since a request is no open work until it has been sent. */
const IDLE_AFTER_MS = 11_000;

export const loop = new LoopMeter(idleMs);
let timer: NodeJS.Timeout | undefined;
let isNeeded = false;
let neededAt = 0;

export function keepBeating(): void {
  isNeeded = true;
  if (timer) return;
  loop.beat(now());
  timer = outsideApp(startTimer);
}

function startTimer(): NodeJS.Timeout {
  return setInterval(beat, loop.intervalMs).unref();
}

export function stopBeating(): void {
  clearInterval(timer);
  timer = undefined;
  loop.rest();
}

function beat(): void {
  const at = now();
  const { intervalMs } = loop;
  loop.beat(at);
  if (loop.intervalMs !== intervalMs) {
    clearInterval(timer);
    timer = startTimer();
  }
  if (isNeeded) neededAt = at;
  isNeeded = false;
  // After a long block, open work has had no chance to say that it is still there.
  if (at - neededAt > IDLE_AFTER_MS && loop.lateByAt(at) === 0) stopBeating();
}
