/** What a release answered about its home, which every later release must answer too. */
import type { SocietyClient } from '../../src/index.js';
import type { OperationName } from '../../src/operations/table.js';
import type { writeHome } from './release-home.js';

export type Ids = Awaited<ReturnType<typeof writeHome>>;
type Call = [name: OperationName, ...args: unknown[]];

/** These depend on the day, on who is in reach or on a release's wording, and not on what is stored. */
const UNSTORED = new Set(['waiting', 'nextCycleAt', 'detail', 'peers', 'score', 'good', 'bad', 'weight']);

export async function answersOf(client: SocietyClient, ids: Ids) {
  const chains = [ids.finished, ids.running, ids.queued, `${ids.gated}.1`, `${ids.gated}.2`];
  const missions = [ids.gated, ids.paused, ids.researched];
  const calls: Call[] = [
    ['listChains'],
    ['listApprovals'],
    ['searchCards', { includeRetracted: true }],
    ['getReputation', ids.ben],
    ['auditLog', ids.finished],
    ...chains.map((id): Call => ['getChain', id]),
    ...missions.flatMap((id): Call[] => [
      ['getMission', id],
      ['listCheckpoints', id],
    ]),
  ];
  const answers = await Promise.all(
    calls.map(async ([name, ...args]) => ({ name, args, answer: await Reflect.apply(client[name], client, args) })),
  );
  return JSON.parse(JSON.stringify(answers, (key, value) => (UNSTORED.has(key) ? undefined : value))) as typeof answers;
}
