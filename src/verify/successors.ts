/** The keys that a log's commits show to have taken over other keys' roles. */
import type { Commit } from '../protocol/commit.js';
import { openReplacement } from '../protocol/statements.js';
import type { Report } from './problems.js';

export class Successors {
  readonly #of = new Map<string, Set<string>>();

  /** Call with each commit, before its acts are checked. */
  follow({ room, replacements = [] }: Commit, report: Report): void {
    for (const replacement of replacements) {
      const { did, successor } = openReplacement(replacement, room) ?? {};
      if (did && successor) this.#of.set(did, (this.#of.get(did) ?? new Set()).add(successor));
      else report('Attributable', "it holds a replacement that neither the room's founder nor an admin signed");
    }
  }

  /** Whether an agent is one of these keys, or has replaced one. */
  isAmong(agent: string, dids: readonly string[]): boolean {
    const found = new Set(dids);
    for (const did of found) for (const successor of this.#of.get(did) ?? []) found.add(successor);
    return found.has(agent);
  }
}
