/** Several arrays in one run of bytes, from which they are read without copying. Numbers are in this machine's order. */

const WORD_BYTES = 4;
const padded = (length: number): number => Math.ceil(length / WORD_BYTES) * WORD_BYTES;

export function joinSections(sections: readonly ArrayBufferView[]): Uint8Array {
  const head = Uint32Array.of(sections.length, ...sections.map(({ byteLength }) => byteLength));
  const parts = [head, ...sections];
  const bytes = new Uint8Array(parts.reduce((sum, { byteLength }) => sum + padded(byteLength), 0));
  let at = 0;
  for (const { buffer, byteOffset, byteLength } of parts) {
    bytes.set(new Uint8Array(buffer, byteOffset, byteLength), at);
    at += padded(byteLength);
  }
  return bytes;
}

/** Each section starts on a multiple of four bytes. Gives nothing for bytes that are cut short or run on. */
export function splitSections(given: Uint8Array): Uint8Array[] | undefined {
  if (given.length % WORD_BYTES !== 0) return undefined;
  const bytes = given.byteOffset % WORD_BYTES === 0 ? given : new Uint8Array(given);
  const words = wordsIn(bytes);
  const [count = 0] = words;
  if (count >= words.length) return undefined;
  let at = WORD_BYTES * (1 + count);
  const sections = Array.from(words.subarray(1, 1 + count), (length) => {
    const start = at;
    at += padded(length);
    return bytes.subarray(start, start + length);
  });
  return at === bytes.length ? sections : undefined;
}

export const wordsIn = ({ buffer, byteOffset, length }: Uint8Array): Uint32Array =>
  new Uint32Array(buffer, byteOffset, Math.floor(length / WORD_BYTES));
