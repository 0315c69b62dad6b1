import { type Chain, createNode, Mission } from 'society-node';

const lead = await createNode({ home: 'lead', rooms: ['lab'] });
const helper = await createNode({ rooms: ['lab'], peers: lead.addresses });
for (const node of [lead, helper]) {
  node.work((step) => (step.kind === 'review' ? { decision: 'approve' } : `Done: ${step.description}`));
}
const { chain_id } = await lead.summon({
  goal: 'Name the release',
  steps: [
    { step_id: 'name', description: 'Propose a name.' },
    { step_id: 'check', kind: 'review', description: 'Is it free to use?', depends_on: ['name'] },
  ],
});
const chain: Chain = await lead.waitForChain(chain_id, { timeoutMs: 60_000 });
await Promise.all([lead.close(), helper.close()]);

const mission = new Mission({
  goal: 'Write the release notes',
  steps: [{ step_id: 'notes', description: 'Draft the notes.' }],
  executor: (step) => `Done: ${step.description}`,
});
await mission.run();

console.log(JSON.stringify({ chain: chain.status, mission: mission.stepSummary() }));

/** Never called. If the types had decayed to `any`, these lines would compile, and that would be an error. */
export function mistakes(): void {
  // @ts-expect-error A goal is text.
  void lead.summon({ goal: 42 });
  // @ts-expect-error No chain has this status.
  void (chain.status === 'finished');
  // @ts-expect-error A model is a name or a LanguageModel.
  void createNode({ model: 42 });
}
