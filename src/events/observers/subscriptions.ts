import type { Invocation, Metadata, Origin } from '../../core/scope.ts';
import type { Letter } from './backlog.ts';
import { DeliveryQueue, type Observer } from './queue.ts';
import type { NodePhase, ObserverEvent } from './events.ts';

export interface ObserverOptions {
  /** Which `NodeEvent`s to get. It filters no other event. Both by default. */
  phases?: Iterable<NodePhase>;
  /** Also get an `LlmTokenEvent` for each text or reasoning delta. */
  tokens?: boolean;
  /** Fill in `caller_invocation_metadata`. */
  includeMetadata?: boolean;
}

export interface Subscription {
  readonly queue: DeliveryQueue;
  readonly phases: ReadonlySet<NodePhase>;
  readonly tokens: boolean;
  readonly includeMetadata: boolean;
}

const PHASES: readonly NodePhase[] = ['started', 'completed'];
const NO_METADATA: Metadata = Object.freeze({});
const NONE: readonly Subscription[] = [];

let global: readonly Subscription[] = NONE;
const byInvocationId = new Map<string, readonly Subscription[]>();
/** These go when their invocation and its last stream do, with no unsubscribe. */
const byInvocation = new WeakMap<Invocation, readonly Subscription[]>();

/** Subscribes to every invocation, to those with an id, or to one that is running. Returns the unsubscribe. */
export function subscribe(
  observer: Observer,
  options: ObserverOptions,
  target: Invocation | string | undefined,
): () => void {
  if (typeof observer !== 'function') throw new TypeError('streamscope: an observer is a function that takes an event');
  const phases = new Set(options.phases ?? PHASES);
  if ([...phases].some((phase) => !PHASES.includes(phase)))
    throw new TypeError(`streamscope: the phases are ${PHASES.join(', ')}`);
  const subscription = {
    queue: new DeliveryQueue(observer),
    phases,
    tokens: options.tokens === true,
    includeMetadata: options.includeMetadata === true,
  };
  update(target, (list) => [...list, subscription]);
  return () => update(target, (list) => list.filter((other) => other !== subscription));
}

function update(
  target: Invocation | string | undefined,
  change: (list: readonly Subscription[]) => readonly Subscription[],
): void {
  if (target === undefined) global = change(global);
  else if (typeof target !== 'string') byInvocation.set(target, change(byInvocation.get(target) ?? NONE));
  else {
    const list = change(byInvocationId.get(target) ?? NONE);
    if (list.length > 0) byInvocationId.set(target, list);
    else byInvocationId.delete(target);
  }
}

export function subscriptionsTo(invocation: Invocation | undefined): readonly Subscription[] {
  const own = invocation && byInvocation.get(invocation);
  const byId = invocation && byInvocationId.get(invocation.id);
  return own || byId ? [...global, ...(byId ?? NONE), ...(own ?? NONE)] : global;
}

/** Queues an event for each subscription that wants it. It is built only if needed, and once for those that ask alike. */
export function publish(
  { scope, metadata = NO_METADATA }: Pick<Origin, 'scope' | 'metadata'>,
  wants: (subscription: Subscription) => boolean,
  build: (metadata: Metadata | null, tokens: boolean) => ObserverEvent,
): void {
  const variants: Letter[] = [];
  for (const subscription of subscriptionsTo(scope?.invocation)) {
    if (!wants(subscription)) continue;
    const { queue, includeMetadata, tokens } = subscription;
    queue.push(
      (variants[Number(includeMetadata) * 2 + Number(tokens)] ??= {
        event: build(includeMetadata ? metadata : null, tokens),
        metadata: scope?.metadata,
      }),
    );
  }
}
