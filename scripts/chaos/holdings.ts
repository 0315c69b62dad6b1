/** Finds out what the other members hold when one is about to lose its disk, and so what that one may take with it. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { SocietyClient } from '../../src/operations/client.js';
import type { Acknowledged } from '../support/acknowledged.js';
import { cardsOf, type Fact, Facts, ifThere, isEnding } from './facts.js';
import type { Faults } from './faults.js';
import type { Load } from './load.js';
import type { Member } from './member.js';
import { logOf, Trails } from './trails.js';

const RETURN_WITHIN_MS = 90_000;
const LOOK_AGAIN_MS = 500;

export class Holdings {
  readonly all = new Facts();
  excused = 0;
  /** What was first seen at the latest fault. It may have one holder, until the victim has it again. */
  readonly #fresh: Facts[] = [];
  /** The summaries of the chains and missions that were read after they had ended. */
  readonly #ended = new Set<string>();

  constructor(
    private readonly members: readonly Member[],
    private readonly faults: Faults,
    private readonly load: Load,
    private readonly signal: AbortSignal,
  ) {}

  /** Returns a test of whether a call, or a card by its ID, was acknowledged after this moment. */
  mark(): (call: Acknowledged | string) => boolean {
    const before = new Set([...this.load.acknowledgements.calls, ...this.load.cards.keys()]);
    return (call) => !before.has(call);
  }

  /** Each of the others is asked, so one that is down or frozen is brought back first. */
  async recordBeside(victim: Member): Promise<void> {
    const others = this.members.filter((member) => member !== victim);
    const read = (member: Member) => member.ask((client) => this.#read(client, victim), this.signal);
    const held = await Promise.all(others.map((member) => this.faults.spare(member, () => read(member))));
    for (const summary of held.flatMap(({ ended }) => ended)) this.#ended.add(summary);
    this.#fresh.push(this.all.add(held.map(({ facts }) => facts)));
  }

  /** Stops expecting what the victim acknowledged, is at risk, and no other member was seen to hold. */
  async excuse({ did }: Member, isAtRisk: (call: Acknowledged | string) => boolean): Promise<void> {
    const { acknowledgements, cards } = this.load;
    this.excused += await acknowledgements.excuse(did, isAtRisk, this.all);
    for (const [id, { by }] of cards) {
      if (by !== did || !isAtRisk(id) || this.all.hasCard(id)) continue;
      cards.delete(id);
      this.excused++;
    }
  }

  /** Waits until the victim shows what the others held, and returns what it still lacks at the end. */
  async returnedTo(victim: Member): Promise<string[]> {
    const { signal } = this;
    const deadline = performance.now() + RETURN_WITHIN_MS;
    for (const fresh of this.#fresh.splice(0)) {
      for (;;) {
        const missing = await victim.ask((client) => fresh.missingFrom(client, new Trails(client)), signal);
        if (missing.length === 0) break;
        if (performance.now() > deadline) return missing;
        await sleep(LOOK_AGAIN_MS, undefined, { signal });
      }
    }
    return [];
  }

  async #read(client: SocietyClient, victim: Member): Promise<{ facts: Fact[]; ended: string[] }> {
    const facts: Fact[] = [];
    const ended: string[] = [];
    const logs = new Set<string>();
    const isNews = (id: string, summary: { status: string }): boolean => {
      if (this.#ended.has(JSON.stringify(summary))) return false;
      logs.add(logOf(id));
      if (isEnding(summary.status)) {
        ended.push(JSON.stringify(summary));
        facts.push({ kind: 'ending', id, status: summary.status });
      }
      return true;
    };

    for (const mission of await client.listMissions()) isNews(mission.id, mission);
    for (const summary of await client.listChains()) {
      const id = summary.chain_id;
      if (!isNews(id, summary)) continue;
      const chain = await client.getChain(id);
      this.load.memos.checkChain(chain);
      for (const { step_id, status, result } of chain.steps)
        if (status === 'completed' && result) facts.push({ kind: 'result', id, step_id, result });
    }
    for (const id of logs) for (const entry of await client.auditLog(id)) facts.push({ kind: 'entry', id, entry });
    // The card of a step's result comes and goes with that result.
    for (const { id, content, source } of await cardsOf(client)) if (!source) facts.push({ kind: 'card', id, content });
    for (const call of [...this.load.acknowledgements.calls]) {
      if (call.call !== 'artifact' || call.by !== victim.did) continue;
      if (await ifThere(client.getArtifact(call.cid)))
        facts.push({ kind: 'artifact', id: call.cid, content: call.content });
    }
    return { facts, ended };
  }
}
