/** A notifier for each of a daemon's hooks, with its memory in a file in the home. */
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { systemClock } from '../../node/adapters/clock.js';
import type { SocietyClient } from '../../operations/client.js';
import type { NotifyPlan } from './flags.js';
import { commandHook, webhook } from './hooks.js';
import { type Memory, memorySchema, NO_MEMORY } from './news.js';
import { Notifier, type NotifierOptions } from './notifier.js';

type StartOptions = Pick<NotifierOptions, 'isTrusted' | 'warn'> & { home: string };

async function readMemory(path: string, warn: StartOptions['warn']): Promise<Memory> {
  try {
    return memorySchema.parse(JSON.parse(await readFile(path, 'utf8')));
  } catch (error) {
    const isFirstStart = (error as NodeJS.ErrnoException).code === 'ENOENT';
    if (!isFirstStart) warn(`${path} cannot be read, so notifications begin afresh from now.`);
    return NO_MEMORY;
  }
}

export function startNotifiers(
  client: SocietyClient,
  { url, command, kinds }: NotifyPlan,
  { home, isTrusted, warn }: StartOptions,
): Promise<Notifier[]> {
  const hooks = [...(url ? [webhook(url)] : []), ...(command === undefined ? [] : [commandHook(command)])];
  return Promise.all(
    hooks.map(async (hook) => {
      const path = join(home, `notified-${hook.name}.json`);
      const memory = await readMemory(path, warn);
      const save = (next: Memory): Promise<void> => writeFileAtomic(path, JSON.stringify(next), { mode: 0o600 });
      return new Notifier(client, { hook, kinds, clock: systemClock, memory, save, isTrusted, warn });
    }),
  );
}
