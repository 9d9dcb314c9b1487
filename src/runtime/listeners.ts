import { logFault } from '../support/log.ts';
import type { Undo } from '../support/methods.ts';

type Handlers<Subjects> = { readonly [Step in keyof Subjects]?: (subject: Subjects[Step]) => void };

/** Calls handlers by step, in the order in which they were added. What one throws is logged and harms no other. */
export class Listeners<Subjects> {
  private readonly all = new Set<Handlers<Subjects>>();
  private readonly byStep = new Map<keyof Subjects, ((subject: never) => void)[]>();

  add(listener: Handlers<Subjects>): Undo {
    this.all.add(listener);
    this.byStep.clear();
    return () => void (this.all.delete(listener) && this.byStep.clear());
  }

  isHeard(step: keyof Subjects): boolean {
    return [...this.all].some((listener) => listener[step]);
  }

  announce<Step extends keyof Subjects>(step: Step, subject: Subjects[Step]): void {
    for (const handler of this.byStep.get(step) ?? this.collect(step)) {
      try {
        handler(subject as never);
      } catch (fault) {
        logFault(`recording ${String(step)}`, fault);
      }
    }
  }

  private collect(step: keyof Subjects): ((subject: never) => void)[] {
    const handlers = [...this.all].flatMap((listener) => listener[step] ?? []);
    this.byStep.set(step, handlers);
    return handlers;
  }
}
