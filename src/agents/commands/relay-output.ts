/** Passes what a command prints to its attempt's live output. */
import type { Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { MaskedStream } from '../../secrets/masked-stream.js';
import type { Secrets } from '../../secrets/secrets.js';

/** After a burst, stderr is read only this fast, so a command that floods it blocks. Stdout has a limit on its size. */
const BYTES_PER_MS = 2 ** 22 / 1_000;
const BURST_MS = 2_000;
const MIN_PAUSE_MS = 50;

function throttle(stream: Readable): void {
  let dueAt = Number.NEGATIVE_INFINITY;
  stream.on('data', ({ length }: Buffer | string) => {
    const now = performance.now();
    dueAt = Math.max(dueAt, now - BURST_MS) + length / BYTES_PER_MS;
    if (dueAt - now < MIN_PAUSE_MS) return;
    stream.pause();
    setTimeout(() => stream.resume(), dueAt - now);
  });
}

/** Each stream is masked by itself first, since the other may print between the two halves of a secret. */
export function relayOutput(
  { stdout, stderr }: Record<'stdout' | 'stderr', Readable>,
  secrets: Secrets,
  log: (text: string) => void,
): () => void {
  throttle(stderr);
  const ends = [stdout, stderr].map((stream) => {
    const [decoder, masked] = [new StringDecoder(), new MaskedStream(secrets, 'seams')];
    stream.on('data', (chunk: Buffer | string) => log(masked.push(decoder.write(chunk))));
    return () => log(masked.push(decoder.end()) + masked.end());
  });
  return () => {
    for (const end of ends) end();
  };
}
