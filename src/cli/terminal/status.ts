/** How statuses and agents look. A mark always comes with its word, so nothing depends on colour. */
import type { WriteStream } from 'node:tty';
import { styleText } from 'node:util';
import { shortDid } from '../../identity/did.js';
import type { SocietyClient } from '../../operations/client.js';
import { isStuck, STEP_STATUSES, type StepStatus } from '../../rules/chain/records.js';

const MARKS: Record<StepStatus, string> = {
  pending: '○',
  claimed: '●',
  executing: '●',
  submitted: '◐',
  reviewed: '◐',
  completed: '✓',
  failed: '✗',
  rejected: '✗',
  skipped: '»',
  cancelled: '⊘',
};

/** A later release may have written a status that this one does not know. */
export const markFor = (status: StepStatus): string => MARKS[status] ?? '·';

const COLOURS = { '●': 'cyan', '◐': 'yellow', '✓': 'green', '✗': 'red' } as const;

export function withColour(line: string, stream: WriteStream): string {
  if (!stream.isTTY || !stream.hasColors()) return line;
  return line.replace(/[●◐✓✗]/, (mark) =>
    styleText(COLOURS[mark as keyof typeof COLOURS], mark, { validateStream: false }),
  );
}

/** The reason of a step that is stuck starts with what became of it, as in `failed after 3 attempts`. */
export function standingOf(status: StepStatus, reason: string | undefined): string {
  if (reason === undefined) return status;
  return isStuck(status) ? reason : `${status}: ${reason}`;
}

/** Such as `3 executing, 40 completed`. */
export function tally(steps: Iterable<{ status: StepStatus }>): string {
  const counts = new Map<StepStatus, number>();
  for (const { status } of steps) counts.set(status, (counts.get(status) ?? 0) + 1);
  return [...new Set([...STEP_STATUSES, ...counts.keys()])]
    .filter((status) => counts.has(status))
    .map((status) => `${counts.get(status)} ${status}`)
    .join(', ');
}

export type NameOf = (did: string | undefined) => string;

/** Agents choose their own names, so the end of the DID is shown in place of a name that is shared or unknown. */
export async function agentNames(client: SocietyClient): Promise<NameOf> {
  const agents = await client.listNames();
  const unique = agents.filter(({ did, name }) => !agents.some((other) => other.name === name && other.did !== did));
  const names = new Map(unique.map(({ did, name }) => [did, name]));
  return (did) => (did === undefined ? '' : (names.get(did) ?? shortDid(did)));
}
