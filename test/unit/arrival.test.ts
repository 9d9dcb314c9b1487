// Whose time was it? A provider, a socket, an event loop and a consumer, on a fake clock.
import { array, assert, integer, property, record } from 'fast-check';
import { describe, expect, test } from 'vitest';
import { bottleneckOf } from '../../src/meter/bottleneck.ts';
import { BEAT_INTERVAL_MS, LoopMeter, QUIET_BEAT_INTERVAL_MS } from '../../src/meter/loop-meter.ts';
import { SocketClock } from '../../src/meter/socket-clock.ts';
import { StreamMeter } from '../../src/meter/stream-meter.ts';

/** A call that starts at time 0, in a process whose timer beats whenever its thread is free. */
function startCall() {
  let sleptMs = 0;
  let beats = 0;
  const loop = new LoopMeter(() => sleptMs);
  const socket = new SocketClock(loop);
  let at = 0;
  let beatAt = 0;
  loop.beat(0);
  const meter = new StreamMeter(0, loop);
  meter.requested();
  const beatIfDue = () => at >= beatAt + loop.intervalMs && (beats++, loop.beat((beatAt = at)));
  const sleepUntil = (until) => void ((sleptMs += until - at), (at = until));
  return {
    loop,
    socket,
    meter,
    now: () => at,
    idle(ms) {
      beatIfDue();
      const until = at + ms;
      for (; beatAt + loop.intervalMs <= until; beatIfDue()) sleepUntil(beatAt + loop.intervalMs);
      sleepUntil(until);
    },
    beats: () => beats,
    /** The process is stopped, which Node counts as sleep. */
    pause: (ms) => void (beatIfDue(), sleepUntil(at + ms)),
    block: (ms) => void (beatIfDue(), (at += ms)),
    /** An output chunk that the socket reads. */
    arrive: () => meter.arrived(socket.read(at), true, true),
    stop: (setUp) => ({ ...meter.stop(at, false, setUp, socket.heardAt(at)), samples: meter.arrivals.gapSamples }),
  };
}

function paced(call, count, gapMs) {
  for (let chunk = 0; chunk < count; chunk++) {
    call.idle(gapMs);
    call.arrive();
  }
}

test("a healthy stream is all the provider's", () => {
  const call = startCall();
  call.idle(270);
  paced(call, 4, 30);
  expect(call.stop()).toMatchObject({
    provider: { ttftMs: 300, maxStallMs: 30, outputSpanMs: 90 },
    samples: [30, 30, 30],
    localDelayMs: 0,
    bottleneck: 'provider',
  });
});

describe('a blocked process', () => {
  test('in mid-stream is no stall, and gives no sample until it has caught up', () => {
    const call = startCall();
    paced(call, 3, 30);
    call.block(1500);
    for (let chunk = 0; chunk < 50; chunk++) call.arrive();
    paced(call, 3, 30);
    expect(call.stop()).toMatchObject({
      provider: { maxStallMs: 30 },
      samples: [30, 30, 30, 30],
      localDelayMs: 1500 - BEAT_INTERVAL_MS,
      bottleneck: 'event_loop',
    });
  });

  test('when the first output comes leaves the provider no TTFT and no pace, and the span what it felt', () => {
    const call = startCall();
    call.block(1500);
    call.arrive();
    paced(call, 5, 30);
    expect(call.stop()).toMatchObject({
      ttftMs: 1500,
      provider: { firstChunkMs: undefined, ttftMs: undefined, outputSpanMs: undefined },
    });
  });

  test("before the request goes out, as on a cold start, still gives a TTFT sample: the provider's part", () => {
    const call = startCall();
    call.block(400 + BEAT_INTERVAL_MS);
    const loopDelayWhenSentMs = call.loop.delayAt(call.now());
    paced(call, 1, 290);
    expect(call.stop({ loopDelayWhenSentMs, connectMs: 410 })).toMatchObject({
      ttftMs: 700,
      provider: { ttftMs: 300 },
      bottleneck: 'event_loop',
    });
  });

  test('while the provider is still silent changes no sample', () => {
    const call = startCall();
    call.block(200);
    paced(call, 1, 800);
    expect(call.stop()).toMatchObject({ provider: { ttftMs: 1000 }, bottleneck: 'provider' });
  });

  test('where only pulls are seen may have delayed the request, so it gives no TTFT sample', () => {
    const call = startCall();
    call.block(200);
    call.idle(800);
    call.meter.received(call.now(), true, true);
    expect(call.meter.stop(call.now())).toMatchObject({ ttftMs: 1000, provider: { ttftMs: undefined } });
  });
});

describe('a process that is mostly idle', () => {
  const afterQuietSpell = (step) =>
    property(integer({ min: 100, max: 200 }), integer({ min: 1, max: 2000 }), (quietMs, ms) => {
      const call = startCall();
      paced(call, 1, quietMs);
      step(call, ms);
    });

  test('is woken seldom', () => {
    const call = startCall();
    paced(call, 100, 20);
    expect(call.beats()).toBe(2000 / QUIET_BEAT_INTERVAL_MS);
  });

  test('has each block of 50 ms counted to within a short beat, and no shorter turn of under 40 ms', () => {
    assert(
      afterQuietSpell((call, ms) => {
        call.block(ms);
        const { localDelayMs } = call.stop();
        expect(localDelayMs).toBeGreaterThanOrEqual(ms < 50 ? 0 : ms - BEAT_INTERVAL_MS);
        expect(localDelayMs).toBeLessThanOrEqual(ms < 40 ? 0 : ms);
      }),
    );
  });

  test('has no run of turns of up to 30 ms counted, however many follow each other', () => {
    assert(
      property(integer({ min: 100, max: 200 }), array(integer({ min: 1, max: 30 })), (quietMs, turns) => {
        const call = startCall();
        paced(call, 1, quietMs);
        for (const ms of turns) call.block(ms);
        expect(call.stop().localDelayMs).toBe(0);
      }),
    );
  });

  test('has a pause counted to within a long beat, from 60 ms up', () => {
    assert(
      afterQuietSpell((call, ms) => {
        call.pause(ms);
        const { localDelayMs } = call.stop();
        expect(localDelayMs).toBeGreaterThanOrEqual(ms < 60 ? 0 : ms - QUIET_BEAT_INTERVAL_MS);
        expect(localDelayMs).toBeLessThanOrEqual(ms);
      }),
    );
  });
});

test("a long wait before the first try, as in a client's queue, is not the provider's", () => {
  const call = startCall();
  call.idle(5000);
  call.meter.tried(call.now());
  paced(call, 1, 200);
  expect(call.stop()).toMatchObject({ ttftMs: 5200, provider: { ttftMs: 200 }, bottleneck: 'connect' });
});

test('a saturated process gives no timing sample at all, and no stall', () => {
  const call = startCall();
  for (let turn = 0; turn < 40; turn++) {
    call.block(600);
    for (let chunk = 0; chunk < 5; chunk++) call.arrive();
  }
  expect(call.stop()).toMatchObject({
    provider: { ttftMs: undefined, maxStallMs: BEAT_INTERVAL_MS, outputSpanMs: undefined },
    samples: [],
    bottleneck: 'event_loop',
  });
});

test('a real stall counts in full in a process that is always busy with short turns', () => {
  const call = startCall();
  paced(call, 1, 100);
  for (let turn = 0; turn < 50; turn++) call.block(30);
  call.arrive();
  expect(call.stop()).toMatchObject({ provider: { maxStallMs: 1500 }, samples: [1500], localDelayMs: 0 });
});

describe('a slow consumer', () => {
  test("hides neither the provider's pace nor its stall", () => {
    const call = startCall();
    const arrivals = [300, 10, 600, 10].map((gapMs) => (call.idle(gapMs), call.socket.read(call.now())));
    for (const [index, arrival] of arrivals.entries()) {
      const pulledAt = 300 + index * 1000;
      if (index > 0) call.meter.pulls.pulled(pulledAt);
      call.meter.received(pulledAt, true, true, arrival);
    }
    call.idle(3300 - call.now());
    expect(call.meter.stop(3300, false, {}, arrivals.at(-1).heardAt)).toMatchObject({
      p50Ms: 1000,
      consumerBound: true,
      provider: { maxStallMs: 600, outputSpanMs: 620 },
      bottleneck: 'consumer',
    });
    expect(call.meter.arrivals.gapSamples).toEqual([10, 600, 10]);
  });

  test("that fills the socket's buffers proves nothing of the backlog behind them", () => {
    const call = startCall();
    paced(call, 3, 10);
    call.socket.paused(call.now());
    call.idle(5000);
    call.socket.resumed(call.now());
    for (let chunk = 0; chunk < 20; chunk++) call.arrive();
    paced(call, 3, 10);
    expect(call.stop()).toMatchObject({ provider: { maxStallMs: 10 }, samples: [10, 10, 10, 10] });
  });
});

test("a stall right after a moment of backpressure is the provider's", () => {
  const call = startCall();
  paced(call, 1, 10);
  call.socket.paused(call.now());
  call.idle(5);
  call.socket.resumed(call.now());
  paced(call, 1, 900);
  expect(call.stop()).toMatchObject({ provider: { maxStallMs: 900 }, samples: [905] });
});

test('each silence is a stall once, whether it is found while it lasts or when it ends', () => {
  const call = startCall();
  const { arrivals } = call.meter;
  const check = () => (arrivals.stillSilent(call.socket.heardAt(call.now())), arrivals.takeStall(1000));
  const found = [];
  for (const step of [600, 600, 600, 'chunk', 900, 'wait', 'chunk', 'block', 100]) {
    if (step === 'chunk') found.push((call.arrive(), arrivals.takeStall(1000)));
    else if (step === 'wait') call.idle(200);
    else if (step === 'block') call.block(5000);
    else found.push((call.idle(step), check()));
  }
  expect(found).toEqual([false, true, false, false, false, true, false]);
});

test('whatever blocks the process, no sample and no stall is longer than the truth by more than a short turn', () => {
  const SHORT_TURN_MS = 50;
  const step = record({ gapMs: integer({ min: 1, max: 400 }), blockMs: integer({ min: -600, max: 600 }) });
  assert(
    property(array(step, { minLength: 2, maxLength: 40 }), (steps) => {
      const call = startCall();
      let sentAt = 0;
      for (const { gapMs, blockMs } of steps) {
        // A read that is already due comes first, as it does in the event loop.
        sentAt += gapMs;
        if (blockMs > 0 && sentAt > call.now()) call.block(blockMs);
        if (sentAt > call.now()) call.idle(sentAt - call.now());
        call.arrive();
      }
      const { provider, samples } = call.stop();
      const longestGapMs = Math.max(...steps.slice(1).map(({ gapMs }) => gapMs));
      expect(Math.max(provider.maxStallMs, ...samples)).toBeLessThanOrEqual(longestGapMs + SHORT_TURN_MS);
      expect(provider.ttftMs ?? 0).toBeLessThanOrEqual(steps[0].gapMs + SHORT_TURN_MS);
    }),
  );
});

test.each([
  [{}, 'provider'],
  [{ connect: 300, retries: 300 }, 'provider'],
  [{ connect: 600 }, 'connect'],
  [{ retries: 400, consumer: 300 }, 'retries'],
  [{ event_loop: 501 }, 'event_loop'],
  [{ consumer: 900, connect: 50 }, 'consumer'],
])('of a second, with %j, the bottleneck is %s', (shares, expected) => {
  expect(bottleneckOf(1000, { connect: 0, retries: 0, event_loop: 0, consumer: 0, ...shares })).toBe(expected);
});
