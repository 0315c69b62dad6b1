import { expect, test } from 'vitest';
import { excerptOf, KeptOutput } from '../../src/node/shared/kept-output.js';
import { OutputPacer } from '../../src/node/shared/output-pacer.js';
import { OUTPUT_LIMITS } from '../../src/protocol/limits.js';
import { MaskedStream } from '../../src/secrets/masked-stream.js';
import { Secrets } from '../../src/secrets/secrets.js';

const SECRET = 'Zq7/Xv9+Kw3-Jp5=Hm8Tn2é';
const secrets = new Secrets();
secrets.add(SECRET);
secrets.add(Buffer.alloc(32, 'a key of a room'));

const FORMS = {
  plain: SECRET,
  url: encodeURIComponent(SECRET).replace(/%../g, (code) => code.toLowerCase()),
  hex: Buffer.from(SECRET).toString('hex'),
  wrapped: `${SECRET.slice(0, 9)}\n    ${SECRET.slice(9)}`,
  coloured: `${SECRET.slice(0, 9)}\x1b[31m${SECRET.slice(9)}`,
};

test.each(Object.entries(FORMS))('a secret in %s form is masked wherever it is split', (_, form) => {
  for (const searches of ['all', 'seams'] as const) {
    for (let at = 1; at < form.length; at++) {
      const stream = new MaskedStream(secrets, searches);
      const filler = '.'.repeat(at % 2 === 0 ? 0 : 10_000);
      const pieces = [stream.push(`${filler}<${form.slice(0, at)}`), stream.push(`${form.slice(at)}>${filler}`)];
      const shown = /<(.*)>/s.exec(pieces.join('') + stream.end())?.[1];
      // Three characters can get out, one of which may be an escape, beside an escape that is not yet whole.
      expect(shown, `split at ${at}`).toMatch(at > 8 ? /^\[redacted\]\s*(\[redacted\])?$/ : /^.{0,8}\[redacted\]/);
    }
  }
});

test('ordinary text is not held back, and the start of a secret is only until it proves not to be one', () => {
  const stream = new MaskedStream(secrets);
  for (const text of ['working', '\n', 'Z', ' 50%', ' C:\\', '\x1b[0m', 'é😀\r\n'])
    expect(stream.push(text)).toBe(text);
  expect([stream.push('a Zq7/X'), stream.push('y'), stream.push(' Zq7/X'), stream.end()]).toEqual([
    'a ',
    'Zq7/Xy',
    ' ',
    'Zq7/X',
  ]);
  const emoji = new MaskedStream(secrets);
  expect([emoji.push('a\ud83d'), emoji.push('\ude00')]).toEqual(['a', '😀']);
});

function keptOf(write: (pacer: OutputPacer) => void): KeptOutput {
  const kept = new KeptOutput();
  const pacer = new OutputPacer({ after: () => () => {} }, secrets, kept);
  write(pacer);
  pacer.close();
  return kept;
}

test('a flood is cut between characters, leaves no part of a secret at a cut, and every byte is counted', () => {
  const masked = keptOf((pacer) => pacer.write(`${SECRET} `.repeat(60_000)));
  expect(`${masked.head}${masked.tail}`.replaceAll('[redacted]', '').trim()).toMatch(/^(Z|Zq|Zq7)?$/);
  const text = `a${'😀é'.repeat(1_000_000)}`;
  const kept = keptOf((pacer) => pacer.write(text));
  expect(kept.written).toBe(Buffer.byteLength(text));
  expect(kept.head.length + kept.tail.length).toBeLessThanOrEqual(OUTPUT_LIMITS.keptBytes);
  expect([text.startsWith(`${kept.head}`), text.endsWith(`${kept.tail}`)]).toEqual([true, true]);
  expect(Buffer.from(excerptOf(kept, kept.head.length).bytes).toString()).not.toContain('\ufffd');
});

test('what is not a string is written as text', () => {
  const bytes = Buffer.from('é');
  const kept = keptOf((pacer) => {
    for (const given of [bytes.subarray(0, 1), bytes.subarray(1), undefined, Object.create(null)]) pacer.write(given);
  });
  expect(`${kept.tail}`).toBe('éundefined[Object: null prototype] {}');
});
