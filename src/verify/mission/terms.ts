/** Gated: a mission's terms change only as an approver signed, or as its leader signed where that loosens nothing. */
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { type Did, didSchema, shortDid } from '../../identity/did.js';
import { type Act, openAct } from '../../protocol/act.js';
import { decode, safeParse } from '../../protocol/codec.js';
import { type Charter, type Commit, type Gates, gatesSchema } from '../../protocol/commit.js';
import { MAIN_DOC } from '../../protocol/ids.js';
import { updateProofSchema } from '../../protocol/update-proof.js';
import type { Report } from '../problems.js';
import { isSnapshot } from '../snapshot.js';
import type { Successors } from '../successors.js';
import { headerSchema, type MissionDoc, type MissionHeader } from './doc.js';

const STRICTEST_FIRST = ['advisory', 'semiautonomous', 'autonomous'];
const OPEN_TO_A_LEADER = ['cadence', 'budget', 'max_cycles', 'policy', 'gates', 'team'];
const DEFAULT_MAX_STEPS = 1_000;
const NONE = Number.POSITIVE_INFINITY;

const authoritySchema = z.looseObject({ approvers: z.array(didSchema).optional(), gates: gatesSchema.optional() });

function limitsOf({ budget = {}, max_cycles, policy }: MissionHeader): number[] {
  const { maxSteps = max_cycles ? NONE : DEFAULT_MAX_STEPS, maxCost = NONE, maxTokens = NONE } = budget;
  return [maxSteps, maxCost, maxTokens, max_cycles ?? NONE, STRICTEST_FIRST.indexOf(policy)];
}

function stopsAllOf(gates: Gates, before: Gates): boolean {
  if (gates === 'every_step' || (gates === 'every_action' && before !== 'every_step')) return true;
  return Array.isArray(gates) && Array.isArray(before) && before.every((gate) => gates.includes(gate));
}

/** The terms as of the latest commit. An update comes first in its commit, so they hold for all the rest of that. */
export class Terms {
  /** Its gates and approvers are changed in place, so the checks of the running cycle see them at once. */
  readonly charter: Charter;
  /** The fields that the latest commit changed. */
  changed: string[] = [];
  readonly #applied = new Set<string>();
  #count = 0;

  constructor(
    charter: Charter,
    public header: MissionHeader,
    private readonly successors: Successors,
  ) {
    this.charter = { ...charter };
  }

  follow(commit: Commit, doc: MissionDoc, report: Report): void {
    this.changed = [];
    const accepted = commit.acts.filter((act) => !act.refused && act.doc === MAIN_DOC && act.intent.type === 'update');
    const records = [...doc.updates.changes].sort(([a], [b]) => Number(a) - Number(b));
    for (const { id, by } of accepted) {
      if (id !== commit.acts[0]?.id) report('Order', `an update by ${shortDid(by)} is not the first act of its commit`);
      if (!records.some(([, { after }]) => after.act === id))
        report('Attributable', `an update by ${shortDid(by)} was left without its effect`);
    }
    for (const [number, { before, after }] of records) {
      if (before || number !== String(++this.#count)) {
        report('Final', "the mission's updates were rewritten");
        continue;
      }
      const proof = decode(updateProofSchema, Buffer.from(after.proof, 'base64'));
      const act = proof && openAct(proof.act, commit.room);
      const isAccepted = isSnapshot(commit) || accepted.some(({ id }) => id === act?.id);
      const isAsSigned =
        act?.log === commit.log &&
        isDeepStrictEqual(
          [act.id, act.by, act.intent],
          [after.act, after.by, { type: 'update', changes: after.changes }],
        );
      if (!proof || !act || !isAsSigned || !isAccepted || this.#applied.has(act.id)) {
        report('Gated', `update ${number} changes the mission's terms, but nobody signed that`);
        continue;
      }
      this.#applied.add(act.id);
      this.successors.follow({ ...commit, replacements: proof.replacements }, report);
      this.#apply(act, after.changes, report);
    }
  }

  /** Whether an update's signer led the mission is checked with the other steering. */
  #apply({ by }: Act, changes: Record<string, unknown>, report: Report): void {
    const fields = Object.entries({ ...this.header, ...changes }).filter(([, value]) => value !== null);
    const header = safeParse(headerSchema, Object.fromEntries(fields)).data;
    const authority = safeParse(authoritySchema, changes).data;
    if (!header || !authority) {
      report('Intact', `an update by ${shortDid(by)} is malformed`);
      return;
    }
    const { approvers = this.charter.approvers, gates = this.charter.gates } = authority;
    if (!this.#mayMake(by, Object.keys(changes), header, gates)) {
      report('Gated', `an update by ${shortDid(by)}, who is not an approver, loosens the mission's terms`);
      return;
    }
    this.header = header;
    this.changed.push(...Object.keys(changes));
    Object.assign(this.charter, { approvers, gates });
  }

  #mayMake(by: Did, fields: string[], header: MissionHeader, gates: Gates): boolean {
    if (this.successors.isAmong(by, this.charter.approvers)) return true;
    const [limits, { team }] = [limitsOf(this.header), this.header];
    return (
      fields.every((field) => OPEN_TO_A_LEADER.includes(field)) &&
      stopsAllOf(gates, this.charter.gates) &&
      limitsOf(header).every((limit, at) => limit <= (limits[at] as number)) &&
      (!team || header.team?.every((did) => team.includes(did)) === true)
    );
  }
}
