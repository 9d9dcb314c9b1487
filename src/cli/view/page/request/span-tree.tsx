// The spans, and the attributes and events of the chosen one.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { ATTR } from '../../../../semconv/names.ts';
import { milliseconds } from '../../../report/format.ts';
import type { SpanLine } from '../../api.ts';
import type { Attributes } from '../../span.ts';
import { MESSAGE_ATTRIBUTES } from './messages.tsx';

const MAX_INDENTS = 12;

export function SpanTree({ spans, durationMs }: { spans: readonly SpanLine[]; durationMs: number }): JSX.Element {
  const [chosenId, setChosenId] = useState<string>();
  const chosen =
    spans.find(({ id }) => id === chosenId) ??
    spans.find(({ attributes }) => ATTR.requestModel in attributes) ??
    spans[0]!;
  const percent = (ms: number): string => `${(100 * ms) / (durationMs || 1)}%`;
  return (
    <div class="spans">
      <section class="card">
        <h2>Spans</h2>
        <ul class="tree">
          {spans.map(({ id, name, depth, from, to, hasFailed }) => (
            <li key={id}>
              <button aria-pressed={id === chosen.id} onClick={() => setChosenId(id)} title={name}>
                <span class="clip" style={{ paddingLeft: `${Math.min(depth, MAX_INDENTS)}em` }}>
                  {hasFailed && (
                    <span class="ending error" role="img" aria-label="failed">
                      ✖{' '}
                    </span>
                  )}
                  {name}
                </span>
                <span class="track">
                  <i style={{ left: percent(from), width: percent(to - from) }} />
                </span>
                <span class="number muted">{milliseconds(to - from)}</span>
              </button>
            </li>
          ))}
        </ul>
      </section>
      <section class="card" aria-label="Attributes">
        <h2 class="clip">
          Attributes <span class="muted">{chosen.name}</span>
        </h2>
        <AttributeList attributes={chosen.attributes} />
        {chosen.events.map(({ name, offsetMs, attributes }, index) => (
          <details key={index}>
            <summary>
              {name} <span class="muted">at {milliseconds(chosen.from + offsetMs)}</span>
            </summary>
            <AttributeList attributes={attributes} />
          </details>
        ))}
      </section>
    </div>
  );
}

function AttributeList({ attributes }: { attributes: Attributes }): JSX.Element {
  const names = Object.keys(attributes).filter((name) => !MESSAGE_ATTRIBUTES.includes(name));
  return (
    <dl class="attributes">
      {names.toSorted().map((name) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{[attributes[name]].flat().join(', ')}</dd>
        </div>
      ))}
    </dl>
  );
}
