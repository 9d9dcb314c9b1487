// What the inlined SDK gets as `@opentelemetry/api`. It needs the logs API of 1.10 even to start, and an app may have 1.9.
const api = require('@opentelemetry/api');

const logger = { emit() {}, enabled: () => false };
const provider = { getLogger: () => logger };
const withoutLogs = {
  SeverityNumber: { UNSPECIFIED: 0 },
  createNoopLogger: () => logger,
  logs: { ...provider, getLoggerProvider: () => provider, setGlobalLoggerProvider: () => provider, disable() {} },
};

module.exports = api.logs ? api : { ...api, ...withoutLogs };
