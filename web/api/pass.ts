/** Gets the pass for the daemon's present run. The other side is in `src/api/dashboard/passes.ts`. */
import { PASS, type Proof, passText, proofText } from '../../src/api/dashboard/pass-text.js';
import { ApiError, call, noDaemon } from './client.js';
import { loadKey, saveKey } from './key-store.js';

const NOT_THE_ISSUER =
  'What answers at this address is not the daemon that signed this browser in, or its token has been replaced.';

const bytesOf = (text: string): Uint8Array<ArrayBuffer> => new TextEncoder().encode(text);

async function sign(key: CryptoKey, text: string): Promise<string> {
  const signature = new Uint8Array(await crypto.subtle.sign('HMAC', key, bytesOf(text)));
  const base64 = btoa(String.fromCharCode(...signature));
  return base64.replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');
}

/** Trades a link's pass for a key. The key that the browser has is replaced only if the daemon accepts the link. */
export async function tradeForKey(offered: string): Promise<void> {
  // Punctuation after it is left out, since a terminal may take that for part of the link.
  const linkPass = PASS.exec(offered)?.[0];
  if (!linkPass) throw new Error('Its pass is incomplete, as when a line break cuts a link.');
  const { pass, key } = await call('createPass', {}, { pass: linkPass });
  if (!key) throw new Error('Its pass is not one that was made for a link.');
  await saveKey({
    claims: pass.slice(0, pass.lastIndexOf('.')),
    key: await crypto.subtle.importKey('raw', bytesOf(key), { name: 'HMAC', hash: 'SHA-256' }, false, ['sign']),
  });
}

/** Signs a pass only once the daemon has proved that it issued the key. Gives nothing if the browser has no key. */
export async function freshPass(signal: AbortSignal): Promise<string | undefined> {
  const stored = await loadKey();
  if (!stored) return undefined;
  const { claims, key } = stored;
  const challenge = crypto.randomUUID();
  const response = await fetch(`/proof?${new URLSearchParams({ claims, challenge })}`, { signal });
  if (response.status >= 500) throw noDaemon();
  const isJson = response.headers.get('content-type')?.startsWith('application/json');
  const { run, proof }: Partial<Proof> = (isJson && (await response.json())) || {};
  if (typeof run !== 'string' || proof !== (await sign(key, proofText(run, challenge))))
    throw new ApiError('signed_out', NOT_THE_ISSUER);
  return `${claims}.${await sign(key, passText(run))}`;
}
