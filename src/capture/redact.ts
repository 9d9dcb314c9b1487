// Every repetition that could be retried is bounded, so that redaction takes linear time on any text.
const WORD_START = String.raw`(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))`;
const KEY_PREFIXES = String.raw`(?:sk|pk|rk|xai|pplx|csk|glpat|xox[abeprs])-|(?:sk|rk|gsk|hf|npm|gh[opsur]|github_pat)_|AIza|A[KS]IA|eyJ`;

const KEY = new RegExp(`${WORD_START}(?:${KEY_PREFIXES})[\\w.-]{7,}[\\w-]`, 'g');
const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^]*?(?:-----END [A-Z ]{0,20}PRIVATE KEY-----|$)/g;
const LABELLED_SECRET =
  /((?:Bearer|Authorization:\s{0,4}Basic)\s{1,4}(?=[\w.~+/=-]{16})|(?:api[_-]?key|access[_-]?key|secret|token|password)\\?["']?\s{0,4}[:=]\s{0,4}\\?["']?)[^\s"'\\,;]{6,}/gi;
const URL_PASSWORD = /(:\/\/[^\s/:@]{0,128}:)[^\s/@]{1,256}(?=@)/g;
const EMAIL = /(?<![\p{L}\d._%+-])[\p{L}\d._%+-]+@[\p{L}\d-]{1,63}(?:\.[\p{L}\d-]{1,63}){1,8}/gu;
const DIGIT_GROUPS = /\d{3,}(?:[ -]\d{3,})*/g;
const MARK = '[redacted]';

/** The built-in redactor: keys, e-mail addresses and card numbers. */
export function redactSecrets(text: string): string {
  return text
    .replace(PRIVATE_KEY, MARK)
    .replace(KEY, MARK)
    .replace(LABELLED_SECRET, `$1${MARK}`)
    .replace(URL_PASSWORD, `$1${MARK}`)
    .replace(EMAIL, MARK)
    .replace(DIGIT_GROUPS, (run) => (run.length >= 13 && holdsCardNumber(run) ? MARK : run));
}

/** Tries each span of whole groups, since a card number often stands next to other digits, such as its expiry. */
function holdsCardNumber(run: string): boolean {
  const groups = run.split(/[ -]/);
  return groups.some((_, first) => {
    let digits = '';
    for (let next = first; next < groups.length && digits.length < 19; next++) {
      digits += groups[next];
      if (digits.length >= 13 && digits.length <= 19 && passesLuhn(digits)) return true;
    }
    return false;
  });
}

function passesLuhn(digits: string): boolean {
  let sum = 0;
  for (let place = 0; place < digits.length; place++) {
    const digit = Number(digits[digits.length - 1 - place]) * (place % 2 ? 2 : 1);
    sum += digit > 9 ? digit - 9 : digit;
  }
  return sum % 10 === 0;
}
