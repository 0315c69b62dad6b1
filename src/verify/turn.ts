/**
 * One commit as the checks see it. Its acts are in order, but the leader's own decisions fell somewhere between them,
 * and its update shows only the last value of each record. So time is counted in moments: one before each act, and one
 * at the end of each commit. What the leader did is known only to lie between two of them.
 */
import type { Did } from '../identity/did.js';
import { type Hash, safeParse } from '../protocol/codec.js';
import type { Charter, Commit, CommittedAct } from '../protocol/commit.js';
import type { DocId } from '../protocol/ids.js';
import { type Intent, type IntentOf, intentSchema } from '../protocol/intents.js';
import type { Blobs } from './blobs.js';
import type { ChainDoc } from './doc.js';
import type { Decided, Plan, Step } from './plan.js';
import { quote, type Report } from './problems.js';
import { keyOf, parseKey, type RecordOf } from './records.js';
import { isSnapshot } from './snapshot.js';
import type { Successors } from './successors.js';

/** What holds for the whole of one chain. */
export interface Chain {
  readonly id: DocId;
  readonly room: string;
  readonly blobs: Blobs;
  readonly charter: Charter;
  readonly successors: Successors;
  readonly header: RecordOf<'header'>;
  readonly plan: Plan;
  readonly doc: ChainDoc;
  /** Whether it is a cycle of a mission that is ending, which cancels it with no act of its own. */
  isCalledOff(): boolean;
  /** A mission's update may change this, and the gates and approvers in `charter`, between commits. */
  team(): readonly string[] | undefined;
  /** Once the list of problems is full, the checks that could cost far more than the log took to forge are left out. */
  hasManyFaults(): boolean;
}

/** An act that the leader accepted. */
export interface AnyDeed {
  readonly id: Hash;
  readonly by: Did;
  readonly intent: Intent;
  /** The moment just before it. */
  readonly at: number;
}
export type Deed<Type extends Intent['type']> = AnyDeed & { readonly intent: IntentOf<Type> };

export interface Grant {
  readonly step: Step;
  readonly number: number;
  readonly key: string;
  readonly attempt: RecordOf<'attempts'>;
  /** Made for a result that another branch accepted. That branch answers for the claim, the gate and any hold. */
  readonly isCarried: boolean;
  /** Made for a result that a rerun keeps. The chain that it came from answers for the claim and the gate. */
  readonly isKept: boolean;
  readonly earliest: number;
  readonly latest: number;
}

export const HOLDER_ACTS = ['start', 'submit', 'review', 'release', 'ask', 'question'] as const;

/** It is given each commit of one chain in turn, and may remember the earlier ones. */
export type Check = (turn: Turn) => void;

/** The acts on one doc that a commit accepts. Acts on its other docs take up their moments too. */
export function deedsOn(doc: string, acts: readonly CommittedAct[], start: number, report: Report): AnyDeed[] {
  return acts.flatMap((act, index) => {
    if (act.refused || act.doc !== doc) return [];
    const intent = safeParse(intentSchema, act.intent).data;
    if (intent) return { id: act.id, by: act.by, intent, at: start + index };
    const { type } = act.intent;
    if (intentSchema.options.some(({ shape }) => shape.type.value === type))
      report('Intact', `it accepts a ${quote(type)} act that is malformed, or newer than this release`);
    else report('Unchecked', `it accepts a ${quote(type)} act, which this release does not know`);
    return [];
  });
}

export class Turn {
  readonly leader: Did;
  readonly end: number;
  /** Unset for a snapshot, which may hold decisions of several commits. */
  readonly time: number | undefined;
  readonly refused: CommittedAct[];
  /** By act ID, in order. */
  readonly deeds = new Map<Hash, AnyDeed>();
  /** Lowest number first. */
  readonly grants: Grant[] = [];
  readonly #decided: ReadonlySet<Step>;

  constructor(
    { plan, doc }: Chain,
    commit: Commit,
    /** In order. */
    readonly decisions: readonly Decided[],
    readonly start: number,
    readonly report: Report,
  ) {
    const { by, acts, time } = commit;
    this.leader = by;
    this.time = isSnapshot(commit) ? undefined : time;
    this.#decided = new Set(decisions.map(({ step }) => step));
    this.end = start + acts.length;
    this.refused = acts.filter((act) => act.refused && act.doc === doc.name);
    for (const deed of deedsOn(doc.name, acts, start, report)) this.deeds.set(deed.id, deed);

    const regranted = new Set(acts.flatMap(({ id, regrant }) => (regrant === undefined ? [] : id)));
    const results = regranted.size > 0 ? this.all('submit', 'review').filter(({ id }) => regranted.has(id)) : [];
    const carried = new Map(results.map(({ id, intent }) => [id, keyOf(intent)]));
    const firstUse = new Map(
      this.all(...HOLDER_ACTS)
        .map(({ intent, at }) => [keyOf(intent), at] as const)
        .reverse(),
    );
    for (const [key, { before, after: attempt }] of doc.attempts.changes) {
      if (before) continue;
      const named = parseKey(key);
      const step = named && plan.get(named.step);
      if (!named || !step) {
        report('Intact', `the attempt ${quote(key)} is at no step of the plan`);
        continue;
      }
      const claimedAt = this.deeds.get(attempt.claim)?.at;
      const latest = (attempt.standing ? undefined : claimedAt) ?? firstUse.get(key) ?? this.end;
      this.grants.push({
        step,
        number: named.grant,
        key,
        attempt,
        isCarried: carried.get(attempt.claim) === key,
        isKept: named.grant === 1 && step.latest.keep !== undefined && this.decidesOn(step),
        earliest: claimedAt ?? start,
        latest,
      });
    }
    this.grants.sort((a, b) => a.number - b.number);
  }

  decidesOn(step: Step): boolean {
    return this.#decided.has(step);
  }

  all<Type extends Intent['type']>(...types: Type[]): Deed<Type>[] {
    return [...this.deeds.values()].filter((deed): deed is Deed<Type> => isOfType(deed, types));
  }

  find<Type extends Intent['type']>(id: Hash | undefined, ...types: Type[]): Deed<Type> | undefined {
    const deed = id === undefined ? undefined : this.deeds.get(id);
    return deed && isOfType(deed, types) ? deed : undefined;
  }
}

function isOfType<Type extends Intent['type']>(deed: AnyDeed, types: readonly Type[]): deed is Deed<Type> {
  return types.includes(deed.intent.type as Type);
}
