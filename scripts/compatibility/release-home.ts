/** Fills a home with one of each thing that a node stores. */
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { spawnDaemon } from '../../src/cli/mesh/daemon-process.js';
import { connect, createNode, type PlanStepInput, type SocietyClient } from '../../src/index.js';
import { loadIdentity, loadRelayIdentity } from '../../src/node/adapters/home.js';

const CONFIG = 'name: ada\ncapability: [writing]\nlease: 20s\n';
const NOTE = '# Winter\n\nHoney bees keep warm in winter by forming a cluster and shivering their flight muscles.\n';
const POLL_MS = 20;
const WAIT = { timeoutMs: 60_000 };

const task = (step_id: string, more?: Partial<PlanStepInput>): PlanStepInput => ({
  step_id,
  description: `Do the ${step_id} step.`,
  ...more,
});
const REVIEWED = [task('draft'), task('check', { kind: 'review', depends_on: ['draft'] })];

async function until<Value>(look: () => Promise<Value | false | undefined>): Promise<Value> {
  const signal = AbortSignal.timeout(WAIT.timeoutMs);
  for (;;) {
    const found = await look();
    if (found) return found;
    await pause(POLL_MS, undefined, { signal });
  }
}

function take(agent: SocietyClient, chain_id: string, step: string) {
  return until(async () => {
    const listed = await agent.listSteps();
    return (
      listed.some((one) => one.chain_id === chain_id && one.step_id === step) && agent.claimStep(step, { chain_id })
    );
  });
}

/** In a home of its own and before the two meet, so that ada never hears the addresses of its research agents. */
async function research(scratch: string): Promise<string> {
  const path = join(scratch, 'notes');
  await mkdir(path);
  await writeFile(join(path, 'winter.md'), NOTE);
  const sources = { files: { path } };
  const ben = await createNode({ home: join(scratch, 'ben'), rooms: ['lab'], trust: 'anyone', research: { sources } });
  try {
    const goal = 'How do bees keep warm in winter?';
    const { id } = await ben.createMission({ goal, researchPolicy: { sources: ['files'] }, maxCycles: 1 });
    return (await ben.waitForMission(id, WAIT)).id;
  } finally {
    await ben.close();
  }
}

async function chains(ada: SocietyClient, ben: SocietyClient) {
  const { chain_id: pruned } = await ada.summon({ room: 'team', goal: 'Be forgotten', steps: [task('fade')] });
  await take(ben, pruned, 'fade');
  await ben.submitStep('fade', { memo: 'Gone.' });
  await ada.prune({ room: 'team', olderThanMs: 0 });

  const { chain_id: finished } = await ada.summon({ room: 'team', goal: 'Name the hive', steps: REVIEWED });
  await take(ben, finished, 'draft');
  await ben.submitStep('draft', { memo: 'Hive one.' });
  await take(ada, finished, 'check');
  await ada.reviewStep('check', { decision: 'request_revision', feedback: 'Too plain.' });
  await take(ben, finished, 'draft');
  const artifacts = [{ artifact_type: 'report', content: 'Bzz. '.repeat(500) }];
  await ben.submitStep('draft', { memo: 'Colméia 🐝', artifacts, cost: 0.25 });
  await take(ada, finished, 'check');
  await ada.reviewStep('check', { decision: 'approve', feedback: 'Better.' });

  const steps = [...REVIEWED, task('file', { depends_on: ['check'], requirements: { capabilities: ['writing'] } })];
  const { chain_id: running } = await ben.summon({ room: 'lab', goal: 'Count the frames', steps });
  await take(ben, running, 'draft');
  await ben.submitStep('draft', { memo: 'Ten frames.' });
  await ben.handOver(running, ada.did);
  return { pruned, finished, running };
}

async function missions(ada: SocietyClient, ben: SocietyClient) {
  // Its next cycle is due at once, so it stands the same whatever day it is opened on.
  const { id: gated } = await ada.createMission({
    room: 'team',
    name: 'bulletin',
    goal: 'Publish a bulletin',
    steps: [task('post', { action: 'publish' })],
    approvalGates: ['publish'],
    cadence: { intervalMs: 1 },
    maxCycles: 2,
    budget: { maxCost: 10 },
  });
  const approvalIn = (cycle: number) =>
    until(async () => (await ada.listApprovals()).find(({ chain_id }) => chain_id === `${gated}.${cycle}`)?.id);
  await ada.approve(await approvalIn(1));
  await take(ben, `${gated}.1`, 'post');
  await ben.submitStep('post', {
    memo: 'Posted.',
    cards: ['Swarms leave in May.'],
    hypotheses: [{ id: 'h1', statement: 'Crowding starts a swarm.', confidence: 0.6 }],
    frontier: ['Measure the crowding.'],
    cost: 1.5,
  });
  const approval = await approvalIn(2);

  const { id: paused } = await ada.createMission({
    room: 'lab',
    goal: 'Inspect the hives',
    steps: [task('inspect')],
    cadence: { cron: '0 9 * * mon', timeZone: 'Europe/Lisbon' },
    window: {
      recurrence: { type: 'weekly', daysOfWeek: [1], startTime: '08:00', endTime: '18:00' },
      timeZone: 'Europe/Lisbon',
    },
  });
  await ada.pauseMission(paused);
  return { gated, paused, approval };
}

async function cards(ada: SocietyClient, ben: SocietyClient) {
  const room = 'team';
  const { id: card } = await ben.addCard({ room, type: 'fact', content: 'A queen lays eggs daily.', tags: ['queen'] });
  const { id: retracted } = await ada.addCard({ room, content: 'A queen never rests.' });
  await until(async () => (await ada.searchCards({ room, author: ben.did, type: 'fact' })).length > 0);
  await ada.linkCards(retracted, card, 'extends');
  await ada.voteOnCard(card, 'up');
  await ada.retractCard(retracted, 'Overstated.');
  return { card, retracted };
}

/** Leaves the room in its second epoch, with an invite that carries a warrant. */
async function removeGuest(ada: SocietyClient): Promise<void> {
  const guest = await createNode({ name: 'cyd', listen: [], rooms: [(await ada.getInvite('team')).invite] });
  await ada.waitForPeers(2, { room: 'team' }).finally(() => guest.close());
  await ada.removeMember(guest.did, { room: 'team' });
}

/** Ends with ben gone, and a result for him waiting in ada's queue. */
async function outliveLeader(ada: SocietyClient, ben: SocietyClient): Promise<string> {
  const { chain_id } = await ben.summon({ room: 'lab', goal: 'Weigh the honey', steps: [task('weigh')] });
  await take(ada, chain_id, 'weigh');
  await ben.close();
  await ada.submitStep('weigh', { memo: 'Twelve kilos.' });
  return chain_id;
}

/** The others listen nowhere, so the home remembers no address to dial. */
export async function writeHome(home: string, scratch: string) {
  const researched = await research(scratch);
  await mkdir(home, { recursive: true });
  await writeFile(join(home, 'config.yaml'), CONFIG);
  const daemon = await spawnDaemon({ home, args: ['--room=lab', '--notify-exec=cat', '--notify-on=approval'] });
  const ada = await connect({ home });
  const ben = await createNode({
    home: join(scratch, 'ben'),
    name: 'ben',
    listen: [],
    rooms: [(await ada.createRoom('team')).invite],
  });
  try {
    for (const room of ['lab', 'team']) await ada.waitForPeers(1, { room });
    await ada.waitForMission(researched, WAIT);
    const ids = { researched, ...(await chains(ada, ben)), ...(await missions(ada, ben)), ...(await cards(ada, ben)) };
    await removeGuest(ada);
    const queued = await outliveLeader(ada, ben);
    const notified = join(home, 'notified-exec.json');
    await until(async () => (await readFile(notified, 'utf8').catch(() => '')).includes(ids.approval));
    const researcher = loadIdentity(join(home, 'research', 'agent-1')).did;
    return { ada: ada.did, ben: ben.did, researcher, relay: loadRelayIdentity(home).did, ...ids, queued };
  } finally {
    await Promise.all([ben.close(), ada.close()]);
    await daemon.stop();
  }
}
