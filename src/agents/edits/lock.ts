/**
 * A first-come, first-served readers-writer lock among processes. Each holder or waiter has a ticket, which is an empty
 * file with a number in its name, and goes ahead once no conflicting ticket has a lower number.
 */
import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, rmSync, statSync, utimes, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { untimed } from '../../node/service/work/untimed.js';
import { makeRecordsFolder, type Workspace } from './workspace.js';

const POLL_MS = 50;
const TOUCH_MS = 1_000;
/** A ticket that is not touched for this long has lost its process. By then that process's command has been killed too. */
const ABANDONED_AFTER_MS = 8_000;
const NUMBER_DIGITS = 15;

export type LockMode = 'shared' | 'exclusive';

export interface Lock {
  /** False if this process was paused for so long that another removed its ticket as abandoned. */
  isHeld(): boolean;
  release(): void;
}

function takeTicket({ records, prefix }: Workspace, mode: LockMode): { ticket: string; ahead: string[] } {
  const stem = join(records, `${prefix}lock-`);
  const queue = (): string[] =>
    readdirSync(records)
      .map((name) => join(records, name))
      .filter((path) => path.startsWith(stem))
      .sort();
  for (;;) {
    const number = Number(queue().at(-1)?.slice(stem.length).split('-')[0] ?? 0) + 1;
    const ticket = `${stem}${String(number).padStart(NUMBER_DIGITS, '0')}-${randomUUID()}.${mode}`;
    writeFileSync(ticket, '', { flag: 'wx' });
    const tickets = queue();
    if (tickets.at(-1) === ticket) return { ticket, ahead: tickets.slice(0, -1) };
    // Whoever has a higher number may have gone ahead before this ticket was there to be seen.
    rmSync(ticket, { force: true });
  }
}

/**
 * A ticket's idle time is measured on this process's monotonic clock, so a jump of the wall clock expires no ticket.
 */
async function untilGone(ticket: string, signal: AbortSignal): Promise<void> {
  let last = { mtimeMs: Number.NaN, seenAt: 0 };
  for (;;) {
    const stats = statSync(ticket, { throwIfNoEntry: false });
    if (!stats) return;
    if (stats.mtimeMs !== last.mtimeMs) last = { mtimeMs: stats.mtimeMs, seenAt: performance.now() };
    if (performance.now() - last.seenAt > ABANDONED_AFTER_MS) return rmSync(ticket, { force: true });
    await sleep(POLL_MS);
    signal.throwIfAborted();
  }
}

export async function lock(workspace: Workspace, mode: LockMode, signal: AbortSignal): Promise<Lock> {
  makeRecordsFolder(workspace);
  const { ticket, ahead } = takeTicket(workspace, mode);
  const touching = setInterval(() => utimes(ticket, new Date(), new Date(), () => {}), TOUCH_MS).unref();
  const held: Lock = {
    isHeld: () => existsSync(ticket),
    release() {
      clearInterval(touching);
      rmSync(ticket, { force: true });
    },
  };
  try {
    const conflicting = ahead.filter((other) => mode === 'exclusive' || other.endsWith('.exclusive'));
    const turn = Promise.all(conflicting.map((other) => untilGone(other, signal)));
    if (conflicting.length > 0) await untimed(signal, turn);
  } catch (error) {
    held.release();
    throw error;
  }
  if (held.isHeld()) return held;
  held.release();
  return lock(workspace, mode, signal);
}
