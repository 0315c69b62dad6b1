/** The rules against the checker, with members who guess what is not committed yet, and commits cut anywhere. */
import { expect, test } from 'vitest';
import type { Identity } from '../src/identity/identity.js';
import { encode, hashOf } from '../src/protocol/codec.js';
import { blobRefOf } from '../src/protocol/content.js';
import type { Intent } from '../src/protocol/intents.js';
import { expire, grantUnder, isLive, regain, timeOut } from '../src/rules/chain/attempts.js';
import { checkPlan } from '../src/rules/chain/check-plan.js';
import { decide } from '../src/rules/chain/decide.js';
import { Draft, type Moment } from '../src/rules/chain/draft.js';
import { askAtGates } from '../src/rules/chain/gates.js';
import { isJudge, isReview, linkSteps, type StepNode } from '../src/rules/chain/graph.js';
import { type PlanStep, planStepsSchema } from '../src/rules/chain/plan.js';
import { type ChainChange, type ChainHeader, grantKey, isDone, isStuck } from '../src/rules/chain/records.js';
import { ChainState } from '../src/rules/chain/state.js';
import { decideByTime, decideStep } from '../src/rules/flow/decide.js';
import { offersOf } from '../src/rules/flow/rerun.js';
import { inputsDigest } from '../src/rules/flow/results.js';
import { isGrantable, type Swarm } from '../src/rules/swarm/assignment.js';
import { objectionTo } from '../src/rules/swarm/eligibility.js';
import { auditTrail } from '../src/verify/audit.js';
import { verifyHistory } from '../src/verify/verify.js';
import { Random } from './sim/random.js';
import { ann, approver, bob, cat, claimOf, Log, leader } from './support/forge.js';
import { randomFlow, randomOutput } from './support/random-flow.js';
import { randomPlan, seedsOf } from './support/random-plan.js';

const AGENTS = [ann, bob, cat, leader, approver];
const SWARM: Swarm = {
  members: [],
  scoreOf: () => 0.5,
  exclusionOf: () => undefined,
  holdersOf: (dids) => dids,
  roleOf: () => undefined,
  isLate: () => false,
  failingOf: () => undefined,
};

const TEXTS = { putText: (text) => text, has: () => true };

class HonestLeader {
  readonly log: Log;
  readonly chain: ChainState;
  moment: Moment = { leader: leader.did, now: 100, jitter: 0 };
  /** By ID, as a rerun's offers hold them. */
  readonly acts = new Map<string, string>();

  constructor(
    private readonly random: Random,
    steps: PlanStep[],
    settings: object,
    offers?: object[],
  ) {
    const gates = random.pick(['every_action', 'every_action', 'every_step'] as const);
    const blob = offers && Buffer.from(JSON.stringify(offers));
    const rerun = blob && { of: 'earlier', offers: blobRefOf(blob) };
    this.log = new Log(steps, { gates, ...settings, rerun });
    if (blob) this.log.blobs.set(rerun.offers.cid, blob);
    const text = (content) => this.log.blobs.get(content.cid)?.toString();
    const header = this.log.read('header', 'only') as ChainHeader;
    this.chain = new ChainState(this.log.id, { approvers: [approver.did], gates }, header, linkSteps(steps), { text });
  }

  /** Returns the problems that the checker finds. */
  run(moves: number): string[] {
    const { random } = this;
    const commitChance = random.pick([1, 0.3, 0.1, 0.02]);
    for (let made = 0; made < moves && this.chain.progress.status !== 'completed'; made++) {
      this.move();
      if (random.chance(commitChance)) this.#commit();
    }
    this.#commit();
    return verifyHistory(this.log.history).problems;
  }

  #commit(): void {
    const { now } = this.moment;
    this.log.commit({ time: now });
    this.moment = { ...this.moment, now: Math.max(0, now + this.random.between([-3, 10])) };
  }

  #runPlan(): void {
    const { chain, random } = this;
    for (const node of [...chain.due]) {
      if (chain.due.has(node) && !chain.finished && random.chance(0.8))
        this.#decide((draft) => decideStep(draft, node, TEXTS));
    }
    for (const node of [...chain.timed.keys()]) {
      if (chain.timed.has(node) && !chain.finished) this.#decide((draft) => decideByTime(draft, node));
    }
    const name = random.pick([...chain.graph.values()]).spec.wait_for;
    if (name === undefined || random.chance(0.7)) return;
    const key = random.chance(0.5) ? 'once' : undefined;
    this.#offer(approver, { type: 'signal', name, key, data: JSON.stringify(randomOutput(random)) });
  }

  move(): void {
    const { chain, random } = this;
    this.#runPlan();
    const open = [...chain.graph.values()].filter((node) => node.form === 'agent' && !isDone(chain.step(node).status));
    const node = random.pick(open.length > 0 && random.chance(0.6) ? open : [...chain.graph.values()]);
    const agent = random.pick(AGENTS);
    const { status, grant } = chain.step(node);
    if (!chain.finished) this.#decide((draft) => askAtGates(draft, chain.readySteps()));
    const [approval] = chain.openApprovals;

    if (approval && random.chance(0.5))
      this.#offer(approver, { type: random.chance(0.05) ? 'deny' : 'approve', approval });
    else if (isStuck(status))
      this.#offer(approver, { type: random.chance(0.7) ? 'retry' : 'skip', step: node.id, grant });
    else if (random.chance(0.001)) this.#offer(random.pick(AGENTS), { type: 'cancel' });
    else if (chain.isReady(node) && random.chance(0.7)) this.#assign(node, agent);
    else if (grant > 0) this.#carryOn(node, random.chance(0.9) ? grant : random.between([1, grant]));
  }

  #assign(node: StepNode, agent: Identity): void {
    const { chain, random } = this;
    const claim = claimOf(agent, ['code']);
    if (random.chance(0.4)) {
      const step = random.chance(0.5) ? node.id : undefined;
      this.#offer(agent, { type: 'claim', boot: '1', capabilities: ['code'], standing: false, step });
    } else if (
      !chain.finished &&
      isGrantable(chain, node, 0) &&
      !objectionTo(chain, node, { did: agent.did, ...claim }, SWARM)
    ) {
      this.#decide((draft) => grantUnder(draft, node, claim, '1'));
    }
  }

  #carryOn(node: StepNode, grant: number): void {
    const { chain, random } = this;
    const attempt = chain.attempts.get(grantKey(node.id, grant));
    const holder = AGENTS.find(({ did }) => did === attempt?.agent);
    if (!attempt || !holder) throw new Error(`grant ${grant} of ${node.id} has no holder`);
    const answering = { step: node.id, grant };

    if (isLive(chain, node, grant, attempt) && random.chance(0.2)) {
      if (attempt.outcome === 'lost') this.#decide((draft) => regain(draft, node, holder.did));
      else this.#decide((draft) => (random.chance(0.7) ? expire(draft, node, holder.did) : timeOut(draft, node)));
    } else if (random.chance(0.4)) {
      this.#offer(
        holder,
        random.pick<Intent>([
          { type: 'start', ...answering },
          { type: 'ask', ...answering, action: 'send', details: 'To all', occurrence: random.between([1, 2]) },
          { type: 'release', ...answering, cause: random.pick(['unwanted', 'released', 'restarted', 'lost'] as const) },
          { type: 'submit', ...answering, status: 'failed', memo: 'Broke', artifacts: [] },
        ]),
      );
    } else if (isReview(node) || (isJudge(node) && random.chance(0.4))) {
      const decision = random.pick(['approve', 'approve', 'approve', 'reject', 'request_revision'] as const);
      const subjects = random.chance(0.4) ? [random.pick(node.subjects).id] : undefined;
      this.#offer(holder, {
        type: 'review',
        ...answering,
        inputs: inputsDigest(chain, node),
        decision,
        feedback: '',
        subjects,
      });
    } else {
      const added = node.spec.expands && random.chance(0.8) ? JSON.stringify(randomFlow(random, 2, 0)) : undefined;
      const data = { output: JSON.stringify(randomOutput(random)), steps: added };
      this.#offer(holder, { type: 'submit', ...answering, status: 'completed', memo: 'Done', artifacts: [], ...data });
    }
  }

  #offer(by: Identity, intent: Intent): void {
    const signed = this.log.sign(by, intent);
    this.acts.set(hashOf(signed.body), Buffer.from(encode(signed)).toString('base64'));
    const { changes, refusal } = decide(
      this.chain,
      { id: hashOf(signed.body), by: by.did, intent },
      SWARM,
      this.moment,
    );
    if (!refusal || changes.length > 0) this.log.acts.push({ ...signed, refused: refusal });
    this.#apply(changes);
  }

  #decide(rule: (draft: Draft) => void): void {
    const draft = new Draft(this.chain, this.moment);
    rule(draft);
    this.#apply(draft.changes());
  }

  #apply(changes: readonly ChainChange[]): void {
    this.chain.apply(changes);
    for (const { table, key, value } of changes) this.log.doc.getMap(table).set(key, value);
  }
}

test.each(seedsOf(60))('whatever the rules do verifies (seed %i)', (seed) => {
  const random = new Random(`rules ${seed}`);
  const { steps: written, ...settings } = randomPlan(random);
  const steps = checkPlan(planStepsSchema.parse(written.map((step) => ({ ...step, retry_delay_ms: 0 }))));
  expect(new HonestLeader(random, steps, settings).run(300)).toEqual([]);
});

test.each(seedsOf(40))('so does whatever they decide for a plan that grows, and for its rerun (seed %i)', (seed) => {
  const random = new Random(`flow ${seed}`);
  const steps = randomFlow(random);
  const on_max_retries = random.pick(['abort', 'skip', 'escalate']);
  const settings = { on_max_retries, asks_to_retry: random.chance(0.5), allow_self_review: random.chance(0.15) };
  const first = new HonestLeader(random, steps, settings);
  expect(first.run(300)).toEqual([]);
  expect(auditTrail(first.log.history).filter(({ type }) => type === 'decision')).toHaveLength(
    first.chain.decisionCount,
  );

  const from = random.chance(0.5) ? random.pick([...first.chain.graph.values()]) : undefined;
  const offers = offersOf(first.chain, from).map((offer) => ({ ...offer, signed: first.acts.get(offer.result?.act) }));
  expect(new HonestLeader(random, steps, settings, offers).run(150)).toEqual([]);
});
