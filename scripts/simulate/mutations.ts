/** Safeguards to remove, one at a time, to show that the simulator would notice. */
import type { Scenario } from './scenario.js';

export interface Mutation {
  readonly without: string;
  /** The violation must name this guarantee, which shows that its own check can fail. */
  readonly breaks: string;
  readonly file: string;
  /** It must occur in the file exactly once. */
  readonly find: string;
  readonly replace: string;
  /** The seed that last caught it. Other seeds are searched only if this one no longer does. */
  readonly seed: number;
  /** Which seeds are worth searching. By default all are. */
  readonly needs?: (scenario: Scenario) => boolean;
}

const hasDynamicPlans = (scenario: Scenario): boolean => scenario.hasDynamicPlans;

export const MUTATIONS: readonly Mutation[] = [
  {
    without: 'fencing',
    breaks: 'Exclusive',
    file: 'src/rules/chain/decide.ts',
    find: 'if (!isLive(chain, node, intent.grant, attempt)) {',
    replace: "if (!isLive(chain, node, intent.grant, attempt) && (chain.finished || attempt.outcome !== 'lost')) {",
    seed: 7,
  },
  {
    without: 'the sync before a commit is sent',
    breaks: 'Final',
    file: 'src/node/room-loop.ts',
    find: 'await this.host.store.flush();',
    replace: 'await undefined; this.host.store.flush().catch(() => {});',
    seed: 764,
    needs: ({ first, voters, faults }) => !first && voters === 0 && faults.includes('power cuts'),
  },
  {
    without: 'the majority wait',
    breaks: 'Final',
    file: 'src/rules/election/voting.ts',
    find: 'const stored = reachedByMajority(storedByEach);',
    replace: 'const stored = Math.max(...storedByEach);',
    seed: 282,
    needs: ({ voters, faults }) => voters > 0 && faults.some((fault) => fault.endsWith('partitions')),
  },
  {
    without: "the vote's log check",
    breaks: 'Final',
    file: 'src/rules/election/voting.ts',
    find: ' && !isBehind(request.tip, tip)',
    replace: '',
    seed: 27,
    needs: ({ voters, faults }) => voters > 0 && faults.includes('staggered partitions'),
  },
  {
    without: 'the refetch of a pruned log that goes on',
    breaks: 'Convergent',
    file: 'src/node/room-loop/log-inputs.ts',
    find: 'ledger.logs.pruned(log)?.head.hash !== prunedHead ||',
    replace: 'true ||',
    seed: 15,
    needs: ({ hasPruning, voters }) => hasPruning && voters === 0,
  },
  {
    without: 'the rejection of a bad signature',
    breaks: 'Attributable',
    file: 'src/identity/identity.ts',
    find: 'verify(null, message, key, signature)',
    replace: '(verify(null, message, key, signature) || true)',
    seed: 49,
    needs: ({ hasHostileMember }) => hasHostileMember,
  },
  {
    without: 'a cache of checked signatures for each node',
    breaks: 'Attributable',
    file: 'src/protocol/signer.ts',
    find: '#cache = new SignatureCache();',
    replace: '#cache = (globalThis.sharedCache ??= new SignatureCache());',
    seed: 1,
  },
  {
    without: 'the ban on reviewing your own work',
    breaks: 'Independent',
    file: 'src/rules/chain/independence.ts',
    find: 'if (chain.isAuthorUnder(review, agent))',
    replace: 'if (false)',
    seed: 3,
  },
  {
    without: 'gates',
    breaks: 'Gated',
    file: 'src/rules/chain/gates.ts',
    find: 'return action !== undefined && (gates',
    replace: 'return false && (gates',
    seed: 1,
  },
  {
    without: 'the wait for the disk',
    breaks: 'Durable',
    file: 'src/state/store.ts',
    find: 'return this.#lastBatch;',
    replace: 'this.#lastBatch.catch(() => {}); return Promise.resolve();',
    seed: 26,
    needs: ({ faults }) => faults.includes('crashes after a call'),
  },
  {
    without: 'the reason why a step waits for a review',
    breaks: 'Explained',
    file: 'src/rules/chain/waiting.ts',
    find: 'return forReviews(chain, node);',
    replace: 'return undefined;',
    seed: 3,
  },
  {
    without: 'the masking of secrets in a result',
    breaks: 'Contained',
    file: 'src/node/service/work/attempt-handle.ts',
    find: 'secrets.maskAll(given)',
    replace: 'given',
    seed: 39,
  },
  {
    without: 'the stop on a bug',
    breaks: 'Stops on a bug',
    file: 'src/node/room-loop.ts',
    find: 'this.#iteration = undefined;\n        this.host.fail(error);',
    replace: 'this.#iteration = undefined;',
    seed: 15,
    needs: ({ faults }) => faults.includes('exceptions'),
  },
  {
    without: 'the rule that a member leaves its branch only once that is superseded',
    breaks: 'Kept',
    file: 'src/node/log/branches.ts',
    find: ' && supersededBy(resolved, this.ledger.bundles).has(head.hash);',
    replace: ';',
    seed: 62,
    needs: ({ first }) => first === 'snapshots',
  },
  {
    without: 'the carrying over of results',
    breaks: 'Kept',
    file: 'src/node/leader/resolution.ts',
    find: 'if (!carried) return void',
    replace: 'if (true) return void',
    seed: 431,
    needs: ({ first }) => first === 'snapshots',
  },
  {
    without: "the check of a record's checksum",
    breaks: 'Kept',
    file: 'src/state/store.ts',
    find: 'return stored && checked(key, stored);',
    replace: 'return stored?.subarray(0, -4);',
    seed: 173,
    needs: ({ first }) => first === 'garbled text',
  },
  {
    without: 'the wait for members after a rebuild',
    breaks: 'Final',
    file: 'src/node/repair/rebuild.ts',
    find: 'records.markRestored();',
    replace: '',
    seed: 468,
    needs: ({ first, voters }) => first === 'truncations' && voters === 0,
  },
  {
    without: "the dropping of a removed key's commits past its cut",
    breaks: 'Revocable',
    file: 'src/node/log/cuts.ts',
    find: 'isOnBranch ? last + 1 : 0',
    replace: 'isOnBranch ? Infinity : 0',
    seed: 56,
    needs: ({ first }) => first === 'removals' || first === 'replacements',
  },
  {
    without: 'the storing of a removal',
    breaks: 'Revocable',
    file: 'src/node/membership/statement-set.ts',
    find: 'this.table.put(id, signed)',
    replace: 'undefined',
    seed: 25,
    needs: ({ first }) => first === 'removals',
  },
  {
    without: 'the branch that a condition chooses',
    breaks: 'verify',
    file: 'src/rules/flow/decide.ts',
    find: "|| this.#holds('when', when)",
    replace: "|| !this.#holds('when', when)",
    seed: 6,
    needs: hasDynamicPlans,
  },
  {
    without: 'the last item of a fan-out',
    breaks: 'verify',
    file: 'src/rules/flow/decide.ts',
    find: 'return items;',
    replace: 'return items.slice(0, -1);',
    seed: 2,
    needs: hasDynamicPlans,
  },
  {
    without: 'max_parallel',
    breaks: 'verify',
    file: 'src/rules/chain/state.ts',
    find: 'const limit = parent?.spec.max_parallel;',
    replace: 'const limit = undefined;',
    seed: 6,
    needs: hasDynamicPlans,
  },
  {
    without: 'the second half of a sleep',
    breaks: 'verify',
    file: 'src/rules/chain/state.ts',
    find: 'node.spec.sleep ?? node.spec.timeout_ms',
    replace: "node.form === 'sleep' ? node.spec.sleep / 2 : node.spec.timeout_ms",
    seed: 2,
    needs: hasDynamicPlans,
  },
  {
    without: 'the rule that steps in sequence each need a signal',
    breaks: 'verify',
    file: 'src/rules/flow/signals.ts',
    find: 'taken = Math.max(taken, signal);',
    replace: 'continue;',
    seed: 42,
    needs: hasDynamicPlans,
  },
  {
    without: 'the gate on an action that a result added',
    breaks: 'Gated',
    file: 'src/rules/chain/gates.ts',
    find: ' || (action !== undefined && isProposed(node))',
    replace: '',
    seed: 22,
    needs: (scenario) => scenario.hasDynamicPlans && scenario.hasMission,
  },
  {
    without: "the order of a fan-out's outputs",
    breaks: 'Planned',
    file: 'src/rules/flow/results.ts',
    find: 'isList ? chain.childrenOf(node) :',
    replace: 'isList ? chain.childrenOf(node).toReversed() :',
    seed: 15,
    needs: hasDynamicPlans,
  },
  {
    without: 'the look-up of a summons by its key',
    breaks: 'Once',
    file: 'src/node/service/calls/summon-keys.ts',
    find: 'ledger.keys.get(key)',
    replace: 'undefined',
    seed: 15,
    needs: hasDynamicPlans,
  },
  {
    without: 'the wait for an answer',
    breaks: 'Gated',
    file: 'src/rules/swarm/assignment.ts',
    find: '!missingAnswer(chain, node)',
    replace: 'true',
    seed: 80,
    needs: ({ hasQuestions }) => hasQuestions,
  },
];

export function mutated(source: string, { without, file, find, replace }: Mutation): string {
  const parts = source.split(find);
  if (parts.length !== 2)
    throw new Error(`Cannot remove ${without}: ${file} has "${find}" ${parts.length - 1} times, not once.`);
  return parts.join(replace);
}
