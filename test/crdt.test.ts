/** The behaviour for which `Crdt` relies on Yjs's internals. */
import { expect, test } from 'vitest';
import * as Y from 'yjs';
import { z } from 'zod';
import { Crdt } from '../src/state/crdt.js';

const newCrdt = (clientId: number) => new Crdt({ notes: z.object({ text: z.string() }).optional() }, clientId);
const note = (text?: string) => ({ table: 'notes', key: 'a', value: text === undefined ? undefined : { text } });

test("a record is written as JSON content, and replaces another writer's whatever their client IDs", () => {
  const [first, second] = [newCrdt(9), newCrdt(1)];
  const older = first.write([note('older')]);
  second.read([older]);
  const newer = second.write([note('newer')]);
  expect(Buffer.from(newer).includes('{"text":"newer"}')).toBe(true);

  const doc = new Y.Doc();
  for (const update of [older, newer]) Y.applyUpdate(doc, update);
  expect(doc.getMap('notes').toJSON()).toEqual({ a: { text: 'newer' } });
});

test.each([
  ['replaces', note('newer')],
  ['deletes', note()],
])('an update that %s a record from a missing update is refused', (_verb, change) => {
  const writer = newCrdt(1);
  writer.write([note('missing')]);
  expect(() => newCrdt(2).read([writer.write([change])])).toThrow('builds on one that is not in the log');
});
