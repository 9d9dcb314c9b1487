// Decodes OTLP/JSON into plain objects that tests can match.
const CLIENT = 3;
const ERROR = 2;
const STALL = 'gen_ai.stream.stall';

function plain(value) {
  if (value.arrayValue) return (value.arrayValue.values ?? []).map(plain);
  return 'intValue' in value ? Number(value.intValue) : Object.values(value)[0];
}

const attributesOf = (item) => Object.fromEntries((item.attributes ?? []).map(({ key, value }) => [key, plain(value)]));
const millisecondsOf = (nanoseconds) => Number(BigInt(nanoseconds) / 1000n) / 1000;

function decodeSpan(span, resource) {
  return {
    name: span.name,
    traceId: span.traceId,
    id: span.spanId,
    parentId: span.parentSpanId || undefined,
    isClient: span.kind === CLIENT,
    failed: span.status?.code === ERROR,
    statusMessage: span.status?.message,
    start: millisecondsOf(span.startTimeUnixNano),
    end: millisecondsOf(span.endTimeUnixNano),
    attributes: attributesOf(span),
    events: (span.events ?? []).map((event) => ({
      name: event.name,
      time: millisecondsOf(event.timeUnixNano),
      attributes: attributesOf(event),
    })),
    resource,
  };
}

export function decodeOtlp(bodies) {
  const payloads = bodies.filter((body) => body.startsWith('{')).map((body) => JSON.parse(body));
  const spans = payloads
    .flatMap((payload) => payload.resourceSpans ?? [])
    .flatMap(({ resource, scopeSpans }) =>
      scopeSpans.flatMap((scope) => scope.spans).map((span) => decodeSpan(span, attributesOf(resource))),
    )
    .toSorted((a, b) => a.start - b.start);
  const metrics = payloads
    .flatMap((payload) => payload.resourceMetrics ?? [])
    .flatMap(({ scopeMetrics }) => scopeMetrics.flatMap((scope) => scope.metrics));

  /** The points of a metric's latest export, which may have come in parts, whose labels include `labels`. */
  function points(name, labels = {}) {
    const parts = metrics
      .filter((each) => each.name === name)
      .map((each) => (each.histogram ?? each.sum ?? each.gauge).dataPoints);
    return parts
      .filter(([first]) => first.timeUnixNano === parts.at(-1)[0].timeUnixNano)
      .flat()
      .map((point) => ({
        ...point,
        attributes: attributesOf(point),
        count: Number(point.count ?? 0),
        sum: Number(point.sum ?? point.asDouble ?? point.asInt),
      }))
      .filter((point) => Object.entries(labels).every(([key, value]) => point.attributes[key] === value));
  }

  const calls = spans.filter((span) => span.isClient && span.attributes['gen_ai.operation.name']);
  return {
    spans,
    metrics,
    points,
    /** One span per provider call. */
    calls,
    callsTo: (model) => calls.filter((span) => span.attributes['gen_ai.request.model'] === model),
    operations: spans.filter(({ name }) => name.startsWith('gen_ai.') && name !== STALL),
    /** A slow machine can add these to any run. */
    stalls: spans.filter(({ name }) => name === STALL),
    count: (name, labels) => points(name, labels).reduce((total, point) => total + point.count, 0),
    sum: (name, labels) => points(name, labels).reduce((total, point) => total + point.sum, 0),
  };
}
