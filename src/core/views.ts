// What outputs get of the core: its data, read-only and without its methods.
import type { CapturedMessages } from '../capture/messages.ts';
import type { Series } from '../meter/series.ts';
import type { Totals } from '../pricing/totals.ts';
import type { Method } from '../support/methods.ts';
import type { Reading } from '../wire/reading.ts';
import type { Attempt } from './attempt.ts';
import type { Call } from './call.ts';
import type { Ending } from './ending.ts';
import type { Operation } from './operation.ts';
import type { ResponseRecord } from './response.ts';
import type { ScopeRun } from './scope-run.ts';
import type { ServedRequest } from './served-request.ts';
import type { Work } from './work.ts';

type Records = Work | Attempt | ResponseRecord | Reading | Totals | CapturedMessages | Series;
type ForSources = 'layer' | 'reader' | 'socket' | 'sourceContext' | 'lastReading';

type View<T> = T extends Records
  ? { readonly [Key in keyof T as T[Key] extends Method ? never : Exclude<Key, ForSources>]: View<T[Key]> }
  : T extends readonly (infer Item)[]
    ? readonly View<Item>[]
    : T;

export type Ended<T> = T & { readonly ending: Ending };
export type WorkView = View<Work>;
export type CallView = View<Call>;
export type AttemptView = View<Attempt>;
export type OperationView = View<Operation>;
export type ScopeView = View<ScopeRun>;
export type ServedView = Omit<View<ServedRequest>, 'response'>;
export type SeriesView = View<Series>;
/** Where the consumer gets its chunks: a direct call, or an operation. */
export type ConsumedView = CallView | OperationView;

export function hasEnded<T extends { readonly ending?: Ending }>(subject: T): subject is Ended<T> {
  return subject.ending !== undefined;
}

/** A direct call as an operation of one attempt, for outputs whose format has no bare calls. */
export function asOperation(call: CallView): OperationView {
  const { request, response, startedAt, endedAt, ending, id } = call;
  const totals = { usage: response.reading.usage, cost: call.cost };
  const plan = { method: request.method ?? request.operationName, source: request, providerChain: [request.provider] };
  const operation = {
    ...call,
    id,
    plan,
    totals,
    taskType: undefined,
    namedTaskType: undefined,
    attempts: [] as AttemptView[],
  };
  const alone = { number: 1, previous: undefined, afterFailureOf: undefined, isFallback: false, isUnderWay: !ending };
  const calls = { firstCall: call, lastCall: call, plan: { alias: request.provider, request } };
  operation.attempt = { ...alone, ...calls, operation, totals, startedAt, endedAt, ending };
  operation.attempts.push(operation.attempt);
  return operation;
}
