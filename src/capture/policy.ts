export const CONTENT_LEVELS = ['none', 'redacted', 'full'] as const;
export type ContentLevel = (typeof CONTENT_LEVELS)[number];

/** What may be captured. The field names are those of `@llm-ports/observability-contract`. */
export interface CapturePolicy {
  readonly content: ContentLevel;
  readonly stream_chunk_capture: 'off' | 'full';
  readonly responsePreviewMaxChars: number;
}

export type Redactor = (text: string) => string;

export interface ContentPolicy extends CapturePolicy {
  readonly redactor?: Redactor;
}

export const STRICT_CAPTURE_POLICY: CapturePolicy = Object.freeze({
  content: 'none',
  stream_chunk_capture: 'off',
  responsePreviewMaxChars: 0,
});

export const PERMISSIVE_CAPTURE_POLICY: CapturePolicy = Object.freeze({
  content: 'full',
  stream_chunk_capture: 'off',
  responsePreviewMaxChars: 200,
});

/** A library's own policy may turn chunk events on and may tighten content. It never widens it. */
export function combinePolicies(ours: ContentPolicy, theirs: Partial<CapturePolicy>): ContentPolicy {
  const theirLevel = CONTENT_LEVELS.indexOf(theirs.content ?? ours.content);
  return {
    redactor: ours.redactor,
    content: CONTENT_LEVELS[Math.min(theirLevel, CONTENT_LEVELS.indexOf(ours.content))] ?? 'none',
    stream_chunk_capture: theirs.stream_chunk_capture === 'full' ? 'full' : ours.stream_chunk_capture,
    responsePreviewMaxChars: Math.min(ours.responsePreviewMaxChars, theirs.responsePreviewMaxChars ?? Infinity),
  };
}
