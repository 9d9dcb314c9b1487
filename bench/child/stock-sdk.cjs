// A NodeSDK with all its defaults: batch processors, and OTLP/protobuf for each signal.
const { logs, metrics, trace } = require('@opentelemetry/api');
const { NodeSDK } = require('@opentelemetry/sdk-node');

const sdk = new NodeSDK();
sdk.start();
process.once('beforeExit', () => sdk.shutdown());

const providers = [trace.getTracerProvider().getDelegate(), metrics.getMeterProvider(), logs.getLoggerProvider()];
exports.flush = () => Promise.all(providers.map((provider) => provider.forceFlush()));
