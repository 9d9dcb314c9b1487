// Sorts a trace's spans into what the list shows: requests that made LLM calls, and calls under no request.
import { ATTR, STALL_SPAN } from '../../../semconv/names.ts';
import { durationOf, textIn, type Span } from '../span.ts';
import { answerAmong } from './answer.ts';

export interface Entry {
  readonly root: Span;
  /** The root, and the calls, operations, tools and stalls under it. Like the lists below, earliest first. */
  readonly members: readonly Span[];
  readonly calls: readonly Span[];
  /** What the app itself asked for. A call under no operation counts as one. */
  readonly operations: readonly Span[];
  /** The one of `operations` that gave the answer. */
  readonly answering: Span;
  /** Until the response ended, or the last call that a user who left had been waiting for. */
  readonly durationMs: number;
  /** Until the last of its members ended. */
  readonly lastEndMs: number;
  /** The calls of an operation, or the call itself. */
  callsOf(operation: Span): readonly Span[];
}

export const isRequest = (span: Span): boolean => span.kind === 'SERVER';
export const isStall = (span: Span): boolean => span.name === STALL_SPAN;
export const isTool = (span: Span): boolean => span.attributes[ATTR.operationName] === 'execute_tool';
const isWorkflow = (span: Span): boolean => span.attributes[ATTR.operationName] === 'invoke_workflow';
const isCall = (span: Span): boolean =>
  span.isHanging === true || (span.kind === 'CLIENT' && ATTR.operationName in span.attributes);
const isOperation = (span: Span): boolean => isCall(span) || ATTR.providerChain in span.attributes;

export function isLlmSpan(span: Span): boolean {
  return isOperation(span) || isStall(span);
}

export function modelOf(call: Span): string {
  return textIn(call, ATTR.requestModel) ?? textIn(call, ATTR.responseModel) ?? '(unknown)';
}

/** Where a span stands: under which entry, and under which of that entry's operations. */
interface Place {
  readonly root?: Span;
  readonly operation?: Span;
}

export function entriesOf(reported: readonly Span[]): Entry[] {
  const membersByRoot = new Map<Span, Span[]>();
  const callsByOperation = new Map<Span, Span[]>();
  walkTree<Place>(withHangingCalls(reported), {}, (span, above) => {
    const place = placeOf(span, above);
    const { root, operation } = place;
    if (span === operation) callsByOperation.set(operation, []);
    if (operation && isCall(span)) callsByOperation.get(operation)!.push(span);
    if (span === root) membersByRoot.set(root, [root]);
    else if (root && (isLlmSpan(span) || isTool(span) || isWorkflow(span))) membersByRoot.get(root)!.push(span);
    return place;
  });
  return [...membersByRoot].flatMap(([root, unsorted]) => {
    const members = unsorted.toSorted(byStart);
    const operations = members.filter((span) => callsByOperation.has(span));
    if (operations.length === 0) return [];
    const answering = answerAmong(operations, root);
    const lastEndMs = Math.max(...members.map(({ endedAt }) => endedAt)) - root.startedAt;
    const isAnswered = root.attributes[ATTR.deliveryOutcome] !== 'client_left' && answering.startedAt <= root.endedAt;
    return {
      root,
      members,
      calls: members.filter(isCall),
      operations,
      answering,
      durationMs: isAnswered ? durationOf(root) : lastEndMs,
      lastEndMs,
      callsOf: (operation) => callsByOperation.get(operation) ?? [],
    };
  });
}

/** Visits parents before their children, and siblings by their start. `visit` gives what the children inherit. */
export function walkTree<Inherited>(
  spans: readonly Span[],
  top: Inherited,
  visit: (span: Span, inherited: Inherited) => Inherited,
): void {
  const children = new Map<string, Span[]>(spans.map(({ id }) => [id, []]));
  const tops: Span[] = [];
  for (const span of spans.toSorted(byStart)) (children.get(span.parentId) ?? tops).push(span);
  const pending = tops.map((span) => ({ span, inherited: top })).toReversed();
  for (let next = pending.pop(); next; next = pending.pop()) {
    const inherited = visit(next.span, next.inherited);
    for (const span of children.get(next.span.id)!.toReversed()) pending.push({ span, inherited });
  }
}

/** A stall is exported while its call is still open, so that call gets a stand-in. */
export function withHangingCalls(spans: readonly Span[]): Span[] {
  const byId = new Map(spans.map((span) => [span.id, span]));
  for (const stall of spans.filter(isStall).toSorted(byStart)) {
    const call = byId.get(stall.parentId);
    if (!stall.parentId || (call && !call.isHanging)) continue;
    const { startedAt } = call ?? stall;
    byId.set(stall.parentId, {
      ...stall,
      id: stall.parentId,
      parentId: '',
      name: 'open call',
      startedAt,
      isHanging: true,
    });
  }
  return [...byId.values()];
}

function placeOf(span: Span, { root, operation }: Place): Place {
  // Next.js puts a SERVER span of its own under the one that has the delivery.
  const isInner =
    root && ATTR.deliveryOutcome in root.attributes && !operation && !(ATTR.deliveryOutcome in span.attributes);
  if (isRequest(span) && !(isInner && root.service === span.service)) return { root: span };
  if (isOperation(span)) return { root: root ?? span, operation: operation ?? span };
  return { root: root ?? (isWorkflow(span) ? span : undefined), operation };
}

function byStart(a: Span, b: Span): number {
  return a.startedAt - b.startedAt;
}
