/**
 * Signed records and the rules mention an agent by its short DID, since members may know it by different names or by none.
 * The names that this node knows are added as a message leaves it.
 */
import { namer } from '../../identity/names.js';
import type { Service } from './service.js';

const MESSAGES = ['reason', 'detail', 'message'];
/** Results and parameters are under other keys, and must stay exactly as they were written. */
const HOLDING_MESSAGES = ['steps', 'history', 'waiting', 'stuck', 'findings', 'cycles', 'entries', 'claim'];

export function knownNames({ rooms, self }: Service): { did: string; name: string }[] {
  const names = new Map(rooms.all.flatMap(({ directory }) => [...directory.names()])).set(self.did, self.name);
  return [...names].map(([did, name]) => ({ did, name }));
}

/** Changes the messages in an answer, an event or an error, in place. */
export function withNames<Value>(node: Service, value: Value): Value {
  let named: ((text: string) => string) | undefined;
  function visit(part: unknown): void {
    if (typeof part !== 'object' || part === null) return;
    const fields = part as Record<string, unknown>;
    for (const key of MESSAGES) {
      const text = fields[key];
      if (typeof text !== 'string' || !text.includes('…')) continue;
      named ??= namer(knownNames(node));
      fields[key] = named(text);
    }
    for (const child of Array.isArray(part) ? part : HOLDING_MESSAGES.map((key) => fields[key])) visit(child);
  }
  visit(value);
  return value;
}
