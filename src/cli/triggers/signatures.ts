/** Checks a webhook's signature, and makes an event of its request. Nothing is parsed until the signature holds. */
import { isUtf8 } from 'node:buffer';
import { createHmac } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { isSameSecret } from '../../api/tokens.js';
import { SocietyError } from '../../errors.js';
import { VALUE_LIMITS } from '../../protocol/limits.js';
import { isObject } from '../../values/data.js';
import { type Json, parseValue } from '../../values/json.js';
import type { Scheme } from './config.js';
import { type Delivery, deliveryId } from './events.js';

const TOLERANCE_SECONDS = 300;
const WRONG_SIGNATURE = 'The signature is wrong. Check that the sender has the same secret.';

/** The sender is not known to hold the secret. */
export class Unauthenticated extends SocietyError {
  constructor(message: string) {
    super('not_authorized', message);
  }
}

/** Takes the headers first, so that an unsigned request is refused before its body is read. */
type Verifier = (key: Buffer, headers: IncomingHttpHeaders, nowMs: number) => (body: Buffer) => Delivery;

function required(headers: IncomingHttpHeaders, name: string): string {
  const value = headers[name];
  if (typeof value === 'string' && value !== '') return value;
  throw new Unauthenticated(`The request has no ${name} header. Check that the sender has a secret.`);
}

function jsonIn(body: Buffer): Json {
  const value = isUtf8(body) ? parseValue(new TextDecoder().decode(body)) : undefined;
  if (value !== undefined) return value;
  throw new SocietyError('invalid_input', `The body is not JSON in UTF-8, of at most ${VALUE_LIMITS.depth} levels.`);
}

/** GitHub signs the body alone, so the body identifies a delivery, and says whether it is a form. */
const github: Verifier = (key, headers) => {
  const signature = required(headers, 'x-hub-signature-256').toLowerCase();
  return (body) => {
    const expected = `sha256=${createHmac('sha256', key).update(body).digest('hex')}`;
    if (!isSameSecret(signature, expected)) throw new Unauthenticated(WRONG_SIGNATURE);
    const text = body.toString();
    const form = text.startsWith('payload=') ? new URLSearchParams(text).get('payload') : null;
    const type = String(headers['x-github-event'] ?? '');
    return {
      id: deliveryId('github', form ?? text),
      label: `${type} ${headers['x-github-delivery'] ?? ''}`.trim() || 'a delivery',
      event: { type, body: jsonIn(form === null ? body : Buffer.from(form)) },
      unsigned: type,
    };
  };
};

/** A sender that is changing its secret signs with each, and signatures of other versions are passed over. */
const standard: Verifier = (key, headers, nowMs) => {
  const signatures = required(headers, 'webhook-signature').split(/,? +/);
  const id = required(headers, 'webhook-id');
  const timestamp = required(headers, 'webhook-timestamp');
  if (!/^\d+$/.test(timestamp) || Math.abs(nowMs / 1000 - Number(timestamp)) > TOLERANCE_SECONDS) {
    throw new Unauthenticated(
      `webhook-timestamp must be in seconds, and within ${TOLERANCE_SECONDS} of this machine's clock.`,
    );
  }
  return (bytes) => {
    // Node reads a header's bytes as Latin-1.
    const hmac = createHmac('sha256', key).update(`${id}.${timestamp}.`, 'latin1').update(bytes);
    const expected = `v1,${hmac.digest('base64')}`;
    if (!signatures.some((signature) => isSameSecret(signature, expected))) throw new Unauthenticated(WRONG_SIGNATURE);
    const body = jsonIn(bytes);
    const type = isObject(body) && typeof body.type === 'string' ? body.type : '';
    return { id: deliveryId('standard', id), label: `${type} ${id}`.trim(), event: { type, body, id } };
  };
};

export const VERIFIERS: Record<Scheme, Verifier> = { github, standard };
