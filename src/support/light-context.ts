import type { Context } from '@opentelemetry/api';

/** Past this, values that newer ones hide would be kept alive, and a look-up would take long. */
const MAX_LINKS = 12;

/** OTel's own context copies a Map and makes three closures for each value that is set. This one adds a link. */
class LightContext implements Context {
  constructor(
    private readonly base: Context,
    private readonly earlier: LightContext | undefined,
    private readonly key: symbol,
    private readonly value: unknown,
    private readonly links: number,
  ) {}

  getValue(key: symbol): unknown {
    if (this.key === key) return this.value;
    for (let link = this.earlier; link; link = link.earlier) if (link.key === key) return link.value;
    return this.base.getValue(key);
  }

  setValue(key: symbol, value: unknown): Context {
    if (this.links < MAX_LINKS) return new LightContext(this.base, this, key, value, this.links + 1);
    return withValue(this.flattened(), key, value);
  }

  deleteValue(key: symbol): Context {
    return this.setValue(key, undefined);
  }

  private flattened(): Context {
    return (this.earlier?.flattened() ?? this.base).setValue(this.key, this.value);
  }
}

/** Like `context.setValue`, but it and all further values are cheap to set. */
export function withValue(context: Context, key: symbol, value: unknown): Context {
  return context instanceof LightContext
    ? context.setValue(key, value)
    : new LightContext(context, undefined, key, value, 1);
}
