/** Adds a model's keys to the known secrets, since whatever the model or its server says may reach other members. */
import { knownSecrets } from '../../node/adapters/known-secrets.js';

export type Redact = <Data>(data: Data) => Data;

const KEY_HEADER = /authorization|key|token/i;

/** No interface gives a model object's key, but the AI SDK's own providers all keep their headers in this place. */
async function keysInHeaders(model: object): Promise<string[]> {
  try {
    const { headers } = (model as { config: { headers: object | (() => object | Promise<object>) } }).config;
    return Object.entries(typeof headers === 'function' ? await headers() : headers)
      .filter(([name]) => KEY_HEADER.test(name))
      .map(([, value]) => String(value).replace(/^(Bearer|Basic) /, ''));
  } catch {
    return [];
  }
}

/** It masks every string in a text or in plain data. */
export async function redactorFor(model: object): Promise<Redact> {
  const secrets = knownSecrets();
  for (const key of await keysInHeaders(model)) secrets.add(key);
  return (data) => secrets.maskAll(data);
}
