/** The disks of a chain's three voters, after a power cut in mid-work. The simulator makes that moment repeatable. */
import { type Host, World } from '../../test/sim/world.js';

export const VOTERS_WORLD = { keys: 'voters' };

export interface Voters {
  readonly chain_id: string;
  /** Each host's records, with the values in base64. */
  readonly disks: Record<string, Record<string, string>>;
}

/**
 * The chain is in its second term. Its first step is done, and its leader has stored the result of the second with no
 * majority to commit it. The creator has been down since before the election.
 */
export async function voters(): Promise<Voters> {
  const world = new World(VOTERS_WORLD);
  const [ada, ben, cyd] = [await world.start('ada'), await world.start('ben'), await world.start('cyd')];
  await world.run(ada.client.waitForPeers(2));
  const steps = [
    { step_id: 'smoke', description: 'Smoke the hive.' },
    { step_id: 'open', description: 'Open it.', depends_on: ['smoke'] },
    { step_id: 'close', description: 'Close it.', depends_on: ['open'] },
  ];
  const { chain_id } = await world.run(ada.client.summon({ goal: 'Inspect', steps, deputies: [ben.did, cyd.did] }));
  await world.run(ben.client.claimStep('smoke'));
  await world.run(ben.client.submitStep('smoke', { memo: 'Smoked.' }));
  await world.advance(2_000);
  ada.crash();
  await world.advance(20_000);

  const { leader } = await world.run(ben.client.getChain(chain_id));
  const [elected, follower]: [Host, Host] = leader === ben.did ? [ben, cyd] : [cyd, ben];
  await world.run(elected.client.claimStep('open'));
  follower.crash();
  void elected.client.submitStep('open', { memo: 'Opened.' });
  await world.advance(200);
  elected.crash();

  const recordsOf = ({ drive }: Host) =>
    Object.fromEntries([...drive.entries].map(([key, value]) => [key, Buffer.from(value).toString('base64')]));
  return { chain_id, disks: Object.fromEntries(world.hosts.map((host) => [host.name, recordsOf(host)])) };
}
