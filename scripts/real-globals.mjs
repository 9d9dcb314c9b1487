// The build puts these in place of the globals, in inlined code too, so that an app's fake clock gets none of our timers.
const clock = require('./real-clock.cjs');

export const { setTimeout, clearTimeout, setInterval, clearInterval, setImmediate, performance } = clock;
export const queueMicrotask = (work) => void Promise.resolve().then(work);
const { timeOfDay } = clock;
export { timeOfDay as 'Date.now' };
