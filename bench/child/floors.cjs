// The least that any tool must do to give our figures. Neither of these measures anything.
const { performance } = require('node:perf_hooks');

/** One `then` and two clock reads a chunk: what it takes to tell the provider's time from the consumer's. */
function floorTap() {
  const clock = { pulledAt: 0, answeredAt: 0 };
  const onResult = (result) => ((clock.answeredAt = performance.now()), result);
  function through(stream) {
    const source = stream[Symbol.asyncIterator]();
    const next = () => ((clock.pulledAt = performance.now()), source.next().then(onResult));
    return { [Symbol.asyncIterator]: () => ({ next }) };
  }
  return { through };
}

/** One span a call, made and exported by OTel's SDK, with ready-made values for the attributes of our first span. */
function floorSpan({ streamscope }) {
  const { SpanKind, trace } = require('@opentelemetry/api');
  const tracer = trace.getTracer('floor');
  let sample;
  // The client's request runs in the span of its call.
  const { fetch } = globalThis;
  globalThis.fetch = () => ((sample ??= trace.getActiveSpan()), fetch());

  async function around(call) {
    if (!sample) return call().then(() => streamscope.start().disable());
    return tracer.startActiveSpan(sample.name, { kind: SpanKind.CLIENT }, async (span) => {
      await call();
      span.setAttributes(sample.attributes).end();
    });
  }
  return { around };
}

module.exports = { floorTap, floorSpan };
