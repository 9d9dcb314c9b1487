// The one gate that text passes on its way out: policy, redaction and size.
import { guarded } from '../support/log.ts';
import { firstChars } from '../support/text.ts';
import type { ContentPolicy } from './policy.ts';
import { redactSecrets } from './redact.ts';

/** The redactor reads this far past a cut, so that a secret which straddles the cut is seen whole. */
export const LOOKAHEAD_CHARS = 1024;
/** What the redactor saw last may be the start of a secret that it could not recognise. */
const UNSAFE_TAIL_CHARS = 256;
const MAX_PREVIEW_CHARS = 65_536;
const MAX_ERROR_MESSAGE_CHARS = 2048;
const MAX_URL_CHARS = 2048;

/** At most `maxChars` of `text`, as far as the policy lets it out. A redactor that fails lets nothing out. */
export function releaseText(text: string, maxChars: number, policy: ContentPolicy): string | undefined {
  if (policy.content === 'none') return undefined;
  if (policy.content === 'full') return firstChars(text, maxChars);
  const seen = firstChars(text, maxChars + LOOKAHEAD_CHARS);
  const redacted = guarded('the redactor', () => {
    const result: unknown = (policy.redactor ?? redactSecrets)(seen);
    if (typeof result !== 'string') throw new TypeError('a redactor returns a string');
    return result;
  });
  if (redacted === undefined) return undefined;
  const safeChars = seen.length < text.length ? Math.max(0, redacted.length - UNSAFE_TAIL_CHARS) : redacted.length;
  return firstChars(redacted, Math.min(maxChars, safeChars));
}

export function releaseErrorMessage({ message }: { message?: string }, policy: ContentPolicy): string | undefined {
  return message ? releaseText(message, MAX_ERROR_MESSAGE_CHARS, policy) : undefined;
}

/** A URL or a request's target. Its query, fragment and credentials never leave, since apps put keys there. */
export function releaseUrl(url: string, policy: ContentPolicy): string | undefined {
  const bare = url.replace(/[?#].*/s, '').replace(/^([a-z][\w+.-]*:\/\/)[^/]*@/i, '$1');
  return releaseText(bare, MAX_URL_CHARS, policy);
}

/** Collects the start of a response, and no more of it than a preview needs. */
export class Preview {
  private text = '';
  private readonly maxChars: number;

  static under(policy: ContentPolicy): Preview | undefined {
    return policy.content !== 'none' && policy.responsePreviewMaxChars > 0 ? new Preview(policy) : undefined;
  }

  private constructor(private readonly policy: ContentPolicy) {
    this.maxChars = Math.min(policy.responsePreviewMaxChars, MAX_PREVIEW_CHARS);
  }

  add(text: string, cumulative: boolean): void {
    // Earlier partial objects hold halves of secrets, which no redactor would recognise.
    if (cumulative && text !== '' && this.policy.content === 'redacted') this.text = '';
    const room = this.maxChars + LOOKAHEAD_CHARS + 1 - this.text.length;
    if (room > 0) this.text += text.slice(0, room);
  }

  release(): string | undefined {
    return releaseText(this.text, this.maxChars, this.policy);
  }
}
