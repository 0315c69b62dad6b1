import type { SocietyClient } from '../../src/operations/client.js';
import { logsOf } from './judge.js';
import type { Load } from './load.js';
import { tally } from './tally.js';

export async function printTotals(client: SocietyClient, { acknowledgements, cards }: Load): Promise<void> {
  const calls = [...acknowledgements.calls.map(({ call }) => call), ...[...cards].map(() => 'addCard')];
  const entries: string[] = [];
  for (const id of await logsOf(client)) entries.push(...(await client.auditLog(id)).map(({ type }) => type));
  console.log(`Acknowledged: ${calls.length} (${tally(calls)})`);
  console.log(`Chains and cycles: ${tally((await client.listChains()).map(({ status }) => status))}`);
  console.log(`Missions: ${tally((await client.listMissions()).map(({ status }) => status))}`);
  console.log(`Forks resolved: ${entries.filter((type) => type === 'fork_resolved').length}`);
  console.log(`In the logs: ${tally(entries)}`);
}
