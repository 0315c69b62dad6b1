import type { Charter, Commit } from '../protocol/commit.js';
import { docIdOf, MAIN_DOC } from '../protocol/ids.js';
import { attachmentsOfIntent } from '../protocol/intents.js';
import type { Blobs } from './blobs.js';
import { attempts } from './checks/attempts.js';
import { claims } from './checks/claims.js';
import { data } from './checks/data.js';
import { exclusive } from './checks/exclusive.js';
import { final } from './checks/final.js';
import { gated } from './checks/gated.js';
import { independent } from './checks/independent.js';
import { order } from './checks/order.js';
import { questions } from './checks/questions.js';
import { retries } from './checks/retries.js';
import { skips } from './checks/skips.js';
import { leavesSpendingToMission, spending } from './checks/spending.js';
import { steering } from './checks/steering.js';
import { transcripts } from './checks/transcripts.js';
import { ChainDoc } from './doc.js';
import { flow } from './flow/flow.js';
import { kept } from './flow/kept.js';
import { Settled } from './flow/settled.js';
import { Inputs } from './inputs.js';
import { Plan } from './plan.js';
import { MAX_PROBLEMS_LISTED, type Report } from './problems.js';
import { ONLY } from './records.js';
import type { Successors } from './successors.js';
import { type Chain, type Check, Turn } from './turn.js';
import { Works } from './works.js';

function checksOf(chain: Chain): Check[] {
  const works = new Works(chain);
  const inputs = new Inputs(chain, works);
  const settled = new Settled(chain, works);
  return [
    final(chain),
    exclusive(chain),
    // The checks after these two read what they work out.
    (turn) => works.replay(turn),
    flow(chain, works, settled),
    kept(chain, inputs),
    data(chain),
    claims(chain),
    attempts(chain, works),
    transcripts(chain),
    independent(chain, works),
    gated(chain, inputs),
    questions(chain, inputs),
    order(chain, works, inputs, settled),
    steering(chain),
    retries(chain),
    skips(chain),
    chain.doc.name === MAIN_DOC ? spending(chain) : leavesSpendingToMission(chain),
  ];
}

/** Checks one chain doc of a log. Give it every commit from the one that starts the chain. */
export class ChainChecker {
  readonly doc: ChainDoc;
  #chain: Chain | undefined;
  #checks: Check[] = [];
  #moment = 0;
  #faults = 0;

  constructor(
    docName: string,
    private readonly charter: Charter,
    private readonly blobs: Blobs,
    private readonly successors: Successors,
    /** For a cycle, what its mission says at each commit. */
    private readonly mission?: Pick<Chain, 'isCalledOff' | 'team'>,
  ) {
    this.doc = new ChainDoc(docName, blobs);
  }

  /** Nothing if the doc is too damaged to check any further. */
  check(commit: Commit, reportTo: Report): Turn | undefined {
    const report: Report = (...problem) => {
      this.#faults++;
      reportTo(...problem);
    };
    if (!this.doc.advance(commit, report)) return undefined;
    const chain = this.#chain ?? this.#begin(commit, report);
    const decisions = chain?.plan.advance(report);
    if (!chain || !decisions) return undefined;

    const turn = new Turn(chain, commit, decisions, this.#moment, report);
    this.#moment = turn.end + 1;
    for (const { intent } of turn.deeds.values()) {
      for (const blob of attachmentsOfIntent(intent)) this.blobs.check(blob, report);
    }
    for (const check of this.#checks) check(turn);
    return turn;
  }

  #begin({ log, room }: Commit, report: Report): Chain | undefined {
    const header = this.doc.header.get(ONLY);
    const plan = Plan.of(this.doc, this.blobs, report);
    if (!header || !plan) {
      report('Intact', 'the chain starts without a sound plan');
      return undefined;
    }
    this.#chain = {
      id: docIdOf(log, this.doc.name),
      room,
      blobs: this.blobs,
      charter: this.charter,
      successors: this.successors,
      header,
      plan,
      doc: this.doc,
      ...(this.mission ?? { isCalledOff: () => false, team: () => header.team }),
      hasManyFaults: () => this.#faults >= MAX_PROBLEMS_LISTED,
    };
    this.#checks = checksOf(this.#chain);
    return this.#chain;
  }
}
