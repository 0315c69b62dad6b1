/** Safeguards to remove, one at a time, to show that the simulator would notice. */
export interface Mutation {
  readonly without: string;
  readonly file: string;
  /** It must occur in the file exactly once. */
  readonly find: string;
  readonly replace: string;
}

export const MUTATIONS: readonly Mutation[] = [
  {
    without: 'fencing',
    file: 'src/rules/chain/decide.ts',
    find: 'if (!isLive(chain, node, intent.grant, attempt)) {',
    replace: "if (!isLive(chain, node, intent.grant, attempt) && (chain.finished || attempt.outcome !== 'lost')) {",
  },
  {
    without: 'the sync before publishing',
    file: 'src/node/room-loop.ts',
    find: 'await this.host.store.flush();',
    replace: 'await undefined; this.host.store.flush().catch(() => {});',
  },
  {
    without: 'the majority wait',
    file: 'src/rules/election/voting.ts',
    find: 'const stored = reachedByMajority(storedByEach);',
    replace: 'const stored = Math.max(...storedByEach);',
  },
  {
    without: "the vote's log check",
    file: 'src/rules/election/voting.ts',
    find: ' && !isBehind(request.tip, tip)',
    replace: '',
  },
];

export function mutated(source: string, { without, file, find, replace }: Mutation): string {
  const parts = source.split(find);
  if (parts.length !== 2)
    throw new Error(`Cannot remove ${without}: ${file} has "${find}" ${parts.length - 1} times, not once.`);
  return parts.join(replace);
}
