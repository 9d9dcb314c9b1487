import { array, assert, constantFrom, integer, property, string } from 'fast-check';
import { expect, test } from 'vitest';
import { Preview } from '../../src/capture/content.ts';
import { describeFailure } from '../../src/core/failure.ts';
import { redactSecrets } from '../../src/capture/redact.ts';

// The keys are built from parts, so that no secret scanner takes them for real ones.
const SECRETS = [
  ...['sk-proj-', 'AIza', 'AKIA', 'ghp_'].map((prefix) => `${prefix}ABCDEFGH01234567`),
  'zoë.o+x@mail.example.org',
  '4111-1111-1111-1111',
  '3782 822463 10005',
];

function previewOf(chunks, content, responsePreviewMaxChars) {
  const preview = Preview.under({ content, responsePreviewMaxChars });
  for (const chunk of chunks) preview.add(chunk, false);
  return preview.release();
}

test.each([
  ...SECRETS.map((secret) => [`use ${secret}.`, 'use [redacted].']),
  [JSON.stringify(`key:\n${SECRETS[0]}`), '"key:\\n[redacted]"'],
  ['card 4111111111111111 12 28', 'card [redacted] 12 28'],
  ['card 4111 1111 1111 1111 123', 'card [redacted]'],
  ['postgres://app:hunter2@localhost/db', 'postgres://app:[redacted]@localhost/db'],
  ['Authorization: Basic YWxhZGRpbjpvcGVuc2VzYW1l', 'Authorization: Basic [redacted]'],
  ['{"api_key": "0123456789"}', '{"api_key": "[redacted]"}'],
  ['Authorization: Bearer 0123456789abcdef0123', 'Authorization: Bearer [redacted]'],
  [
    'task-management-system, order 1234567890123, the Bearer arrived @noon',
    'task-management-system, order 1234567890123, the Bearer arrived @noon',
  ],
])('redacts %s', (text, expected) => {
  expect(redactSecrets(text)).toBe(expected);
});

test('no start of a secret survives in a preview, wherever chunks and the cut fall', () => {
  assert(
    property(
      array(constantFrom(...SECRETS), { minLength: 1, maxLength: 200, size: 'max' }),
      integer({ min: 1, max: 9 }),
      integer({ min: 1, max: 2000 }),
      (secrets, chunkSize, maxChars) => {
        const chunks = secrets.join('; ').match(new RegExp(`.{1,${chunkSize}}`, 'g'));
        expect('[redacted]; '.repeat(200).startsWith(previewOf(chunks, 'redacted', maxChars))).toBe(true);
      },
    ),
  );
});

test('a preview is the longest start that fits and splits no surrogate pair', () => {
  assert(
    property(string({ unit: 'binary' }), integer({ min: 1, max: 12 }), (text, maxChars) => {
      const expected = [...text].reduce(
        (kept, char, index, chars) => (chars.slice(0, index + 1).join('').length <= maxChars ? kept + char : kept),
        '',
      );
      expect(previewOf(text.split(''), 'full', maxChars)).toBe(expected);
    }),
  );
});

test('an error keeps its type, status, code and frames, even if its message imitates a frame', () => {
  class QuotaError extends Error {}
  const error = new QuotaError('secret\n    at secret (secret.js:1:1)', {
    cause: { status: 429, error: { code: 'over_quota' } },
  });
  const { message: _message, ...kept } = describeFailure(error);
  expect(kept).toMatchObject({
    type: 'QuotaError',
    status: 429,
    code: 'over_quota',
    frames: expect.arrayContaining([expect.stringContaining('content.test.ts')]),
  });
  expect(JSON.stringify([kept, describeFailure({ code: 'a secret in prose', type: 'secret too!' })])).not.toContain(
    'secret',
  );
});
