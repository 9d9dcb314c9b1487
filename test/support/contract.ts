// The contract's own schemas, relaxed by exactly the differences that docs/events.md lists.
import { lifecycleEventSchemas } from '@llm-ports/observability-contract';
import { z } from 'zod';

const RELAXATIONS = {
  'llm.operation.started': (data, isDirect) =>
    (isDirect ? data.omit({ task_type: true }) : data).extend({ method: z.string().min(1) }),
  'llm.attempt.completed': (data) =>
    data
      .partial({ usage: true, cost: true })
      .extend({ stream_stats: data.shape.stream_stats.unwrap().partial({ ttft_ms: true }).optional() }),
  'llm.operation.completed': (data) => data.partial({ aggregate_usage: true, aggregate_cost: true }),
};

/** The event as the contract parses it. Parsing drops unknown fields, so an event equals this only if it has none. */
export function parseByContract(event, { isDirect = false } = {}) {
  const schema = lifecycleEventSchemas[event.event_type];
  const relax = RELAXATIONS[event.event_type] ?? ((data) => data);
  return schema.extend({ data: relax(schema.shape.data, isDirect) }).parse(event);
}
