/** Gives a node something of every kind, so that its answers and metrics are not empty. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { SocietyClient } from '../../src/operations/client.js';
import type { ChainSpec } from '../../src/operations/named-types.js';

type Fields = Record<string, string>;

/** Real values for the fields of requests: those of `any`, unless there are others under the operation's name. */
export type Targets = Record<string, Fields>;

type StepFields = Partial<NonNullable<ChainSpec['steps']>[number]>;

async function until<T>(find: () => Promise<T | undefined>): Promise<T> {
  for (;;) {
    const found = await find();
    if (found !== undefined) return found;
    await sleep(20);
  }
}

/** An operation that uses its target up has one of its own. The node must have a default room. */
export async function fillNode(client: SocietyClient): Promise<Targets> {
  async function chainOf(step_id: string, step: StepFields = {}, settings: Partial<ChainSpec> = {}) {
    const steps = [{ step_id, description: 'Do it', ...step }];
    return { step_id, chain_id: (await client.summon({ goal: `To ${step_id}`, steps, ...settings })).chain_id };
  }
  async function held(...args: Parameters<typeof chainOf>) {
    const target = await chainOf(...args);
    await client.claimStep(target.step_id);
    return target;
  }
  async function ended(step_id: string, status: 'completed' | 'failed', settings?: Partial<ChainSpec>) {
    const target = await held(step_id, { max_retries: 0 }, settings);
    await client.submitStep(step_id, { status, memo: 'That is all.' });
    return target;
  }
  async function inReview(draft: string, step_id: string) {
    const { chain_id } = await client.summon({
      goal: 'A reviewed draft',
      allow_self_review: true,
      budget: { maxCost: 5, maxTokens: 1_000_000 },
      steps: [
        { step_id: draft, description: 'Write it' },
        { step_id, kind: 'review', description: 'Check it', depends_on: [draft] },
      ],
    });
    await client.claimStep(draft);
    const artifacts = [{ artifact_type: 'note', content: 'Text' }];
    await client.submitStep(draft, { memo: 'A draft', output: { n: 1 }, artifacts, cost: 0.25, tokens: 90 });
    await client.claimStep(step_id);
    return { step_id, chain_id };
  }
  async function approval(step_id: string) {
    await chainOf(step_id, { action: 'publish' });
    const { id } = await until(async () => (await client.listApprovals()).find((one) => one.step_id === step_id));
    return { id };
  }
  async function question(step_id: string) {
    await held(step_id);
    await client.submitStep(step_id, { status: 'needs_input', question: 'Which one?' });
    const { id } = await until(async () => (await client.listQuestions()).find((one) => one.step_id === step_id));
    return { id };
  }
  async function mission(step_id: string) {
    const steps = [{ step_id, description: 'Look' }];
    const { id } = await client.createMission({ goal: `To ${step_id}`, cadence: 'manual', steps });
    return { id };
  }
  const card = async (content: string) => ({ id: (await client.addCard({ content, tags: ['sea'] })).id });
  const each = (names: string, fields: Fields): Targets =>
    Object.fromEntries(names.split(' ').map((name) => [name, fields]));

  const room = (await client.getInvite()).room_id;
  const { chain_id } = await inReview('draft', 'check');
  await client.reviewStep('check', { decision: 'approve' });
  const cid = (await client.waitForChain(chain_id)).steps[0]?.result?.artifacts[0]?.cid ?? '';

  const learnt = await mission('learn');
  await client.runMission(learnt.id);
  await until(async () => (await client.listSteps()).find(({ step_id }) => step_id === 'learn'));
  await client.claimStep('learn');
  await client.submitStep('learn', { memo: 'Seen', cards: ['Kelp grows'], hypotheses: ['Fast'], frontier: ['Why'] });
  await until(async () => (await client.listCheckpoints(learnt.id))[0]);
  const over = await mission('end');
  await client.completeMission(over.id);

  const [first, second] = [await card('Otters eat urchins'), await card('Urchins eat kelp')];
  await client.linkCards(first.id, second.id, 'supports');
  await client.approve((await approval('approved')).id);
  await approval('unapproved');
  await question('unanswered');
  await ended('doomed', 'failed');
  const escalated = { on_max_retries: 'escalate' } as const;

  return {
    any: { room, chain_id, id: chain_id, step_id: 'draft', cid, template: 'simple_task' },
    ...each('getMission getMissionReport listCycles listCheckpoints', learnt),
    ...each('pauseMission resumeMission updateMission runMission setMissionTimeWindow', await mission('steer')),
    ...each('getCard getVote voteOnCard', first),
    waitForMission: over,
    completeMission: await mission('complete'),
    linkCards: { from: second.id, to: first.id },
    retractCard: await card('Kelp eats otters'),
    approve: await approval('approve'),
    deny: await approval('deny'),
    answer: await question('answer'),
    cancelChain: await chainOf('cancel', { wait_for: 'go' }),
    signalChain: { ...(await chainOf('signal', { wait_for: 'go' })), name: 'go' },
    retryStep: await ended('retry', 'failed', escalated),
    skipStep: await ended('skip', 'failed', escalated),
    previewSkip: await ended('preview', 'failed', escalated),
    prune: { id: (await ended('prune', 'completed')).chain_id },
    submitStep: await held('submit'),
    reviewStep: await inReview('second draft', 'review'),
    releaseStep: await held('release'),
    claimStep: await held('claim'),
  };
}
