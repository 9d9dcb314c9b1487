import type { Invocation, Metadata, Origin } from '../../core/scope.ts';
import type { QueuedEvent } from './backlog.ts';
import type { NodePhase, ObserverEvent } from './events.ts';
import { DeliveryQueue, type Observer } from './queue.ts';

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

type Subscriptions = readonly Subscription[];
/** One running invocation, all with an id, or every one. */
type Target = Invocation | string | undefined;

const PHASES: readonly NodePhase[] = ['started', 'completed'];
const NO_METADATA: Metadata = Object.freeze({});
const NONE: Subscriptions = [];

let global: Subscriptions = NONE;
const byInvocationId = new Map<string, Subscriptions>();
/** These go when their invocation and its last stream do, with no unsubscribe. */
const byInvocation = new WeakMap<Invocation, Subscriptions>();

/** Returns the unsubscribe. */
export function subscribe(observer: Observer, options: ObserverOptions, target: Target): () => void {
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

function update(target: Target, change: (list: Subscriptions) => Subscriptions): void {
  if (target === undefined) global = change(global);
  else if (typeof target !== 'string') byInvocation.set(target, change(byInvocation.get(target) ?? NONE));
  else {
    const list = change(byInvocationId.get(target) ?? NONE);
    if (list.length > 0) byInvocationId.set(target, list);
    else byInvocationId.delete(target);
  }
}

export function subscriptionsTo(invocation: Invocation | undefined): Subscriptions {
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
  const variants: QueuedEvent[] = [];
  for (const subscription of subscriptionsTo(scope?.invocation)) {
    if (!wants(subscription)) continue;
    const { queue, includeMetadata, tokens } = subscription;
    const variant = Number(includeMetadata) * 2 + Number(tokens);
    variants[variant] ??= { event: build(includeMetadata ? metadata : null, tokens), metadata: scope?.metadata };
    queue.push(variants[variant]);
  }
}
