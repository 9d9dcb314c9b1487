// The build puts these in place of the globals, in inlined code too, so that an app's fake clock gets none of our timers.
import perfHooks from 'node:perf_hooks';
import timers from 'node:timers';
import vm from 'node:vm';

export const { setTimeout, clearTimeout, setInterval, clearInterval, setImmediate } = timers;
export const { performance } = perfHooks;
export const queueMicrotask = (work) => void Promise.resolve().then(work);
// From outside Jest's sandbox, whose clock may be fake before we load.
const timeOfDay = vm.runInThisContext('Date.now');
export { timeOfDay as 'Date.now' };
