// What a variant does before its client loads. It may give `settings` for the client, `around` for each call, or `through` for each stream.
const ignore = () => {};

function register(Instrumentation) {
  require('@opentelemetry/instrumentation').registerInstrumentations({ instrumentations: [new Instrumentation()] });
}

module.exports = {
  ...require('./floors.cjs'),
  otelHttp: () => register(require('@opentelemetry/instrumentation-http').HttpInstrumentation),
  otelUndici: () => register(require('@opentelemetry/instrumentation-undici').UndiciInstrumentation),
  otelOpenAi: () => register(require('@opentelemetry/instrumentation-openai').OpenAIInstrumentation),
  async aiSdkOtel({ load }) {
    const { OpenTelemetry } = await import('@ai-sdk/otel');
    (await load('ai')).registerTelemetry(new OpenTelemetry());
  },
  portsOtel() {
    const { metrics, trace } = require('@opentelemetry/api');
    const { createOtelSink } = require('@llm-ports/telemetry-otel');
    const sink = createOtelSink({ tracer: trace.getTracer('bench'), meter: metrics.getMeter('bench') });
    const config = { sink, source: { library: 'bench', library_version: '1' } };
    return {
      settings: { instrumentation: { config, capturePolicy: { content: 'none', stream_chunk_capture: 'full' } } },
    };
  },
  sink: ({ streamscope }) => void streamscope.addSink({ emit: ignore }),
  observer: ({ streamscope }) => void streamscope.observe(ignore),
  tokenObserver: ({ streamscope }) => void streamscope.observe(ignore, { tokens: true }),
  scopes: ({ streamscope: { withInvocation, withNode } }) => ({
    around: (call) => withInvocation(() => withNode('step', call)),
  }),
};
