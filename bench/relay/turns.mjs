// Gives traffic to one server at a time, for some milliseconds each. A machine's speed drifts within a round by more
// than the variants differ, and turns this short spread the drift over all of them alike.

/** A step is one message to a server and its answer: a request and its first chunk, or a later chunk. */
const STEPS_PER_TURN = 512;

/** Gives a function for each of `count` servers, which runs a step in that server's turn. */
export function createTurns(count) {
  const waiting = Array.from({ length: count }, () => []);
  let current = 0;
  let stepsLeft = STEPS_PER_TURN;
  let running = 0;

  function passTurn() {
    if (running > 0 || waiting.every((steps) => steps.length === 0)) return;
    do current = (current + 1) % count;
    while (waiting[current].length === 0);
    stepsLeft = STEPS_PER_TURN;
    for (const start of waiting[current].splice(0)) start();
  }

  async function run(step) {
    stepsLeft--;
    running++;
    const result = await step();
    // Later, so that the user whose step this was can ask for the next one first.
    if (--running === 0) setImmediate(passTurn);
    return result;
  }

  return waiting.map((steps, server) => (step) => {
    if (server === current && stepsLeft > 0) return run(step);
    return new Promise((resolve) => steps.push(() => resolve(run(step))));
  });
}
