// The prompts and answers of the calls that have them.
import type { JSX } from 'preact';
import { ATTR } from '../../../../semconv/names.ts';
import { parseFrame } from '../../../../wire/framing/frames.ts';
import { fields, items } from '../../../../wire/json.ts';
import type { SpanLine } from '../../api.ts';
import { textIn } from '../../span.ts';

export const MESSAGE_ATTRIBUTES: readonly string[] = [ATTR.systemInstructions, ATTR.inputMessages, ATTR.outputMessages];

interface Said {
  readonly who: string;
  readonly text: string;
}

export function Messages({ spans }: { spans: readonly SpanLine[] }): JSX.Element {
  const calls = spans.filter(({ attributes }) => MESSAGE_ATTRIBUTES.some((name) => name in attributes));
  return (
    <section class="card messages" aria-label="Messages">
      <h2>Messages</h2>
      {calls.length === 0 && (
        <p class="note">
          None were recorded. To see prompts and answers, run your app with <code>STREAMSCOPE_CONTENT=full</code>.
        </p>
      )}
      {calls.map((call, number) => (
        <details key={call.id} open={number === calls.length - 1}>
          <summary>{call.name}</summary>
          <dl>
            {MESSAGE_ATTRIBUTES.flatMap((name) => readMessages(name, textIn(call, name))).map(
              ({ who, text }, index) => (
                <div key={index}>
                  <dt>{who}</dt>
                  <dd>{text}</dd>
                </div>
              ),
            )}
          </dl>
        </details>
      ))}
    </section>
  );
}

/** Text that is not the conventions' JSON, as after an SDK's length limit has cut it, is shown as it is. */
function readMessages(attribute: string, json: string | undefined): Said[] {
  if (json === undefined) return [];
  const list = parseFrame(json);
  if (!Array.isArray(list)) return [{ who: attribute, text: json }];
  const messages = attribute === ATTR.systemInstructions ? [{ role: 'system', parts: list }] : list;
  return messages.map(fields).flatMap(({ role, parts }) => items(parts).map((part) => readPart(asText(role), part)));
}

function readPart(role: string, part: unknown): Said {
  const { type, content, ...rest } = fields(part);
  const who = type === 'text' ? role : `${role} · ${asText(type).replaceAll('_', ' ')}`;
  return { who, text: asText(content ?? rest) };
}

function asText(value: unknown): string {
  return typeof value === 'string' ? value : (JSON.stringify(value, undefined, 2) ?? '');
}
