// The timers as they are when streamscope loads, for all of its files. An app's fake clock replaces those of `node:timers` too.
const { setTimeout, clearTimeout, setInterval, clearInterval, setImmediate } = require('node:timers');
const { performance } = require('node:perf_hooks');
// From outside Jest's sandbox, whose clock may be fake before we load.
const timeOfDay = require('node:vm').runInThisContext('Date.now');

module.exports = { setTimeout, clearTimeout, setInterval, clearInterval, setImmediate, performance, timeOfDay };
