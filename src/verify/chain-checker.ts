import type { Charter, Commit } from '../protocol/commit.js';
import { docIdOf } from '../protocol/ids.js';
import { attachmentsOfIntent } from '../protocol/intents.js';
import type { Blobs } from './blobs.js';
import { attempts } from './checks/attempts.js';
import { claims } from './checks/claims.js';
import { exclusive } from './checks/exclusive.js';
import { final } from './checks/final.js';
import { gated } from './checks/gated.js';
import { independent } from './checks/independent.js';
import { order } from './checks/order.js';
import { retries } from './checks/retries.js';
import { skips } from './checks/skips.js';
import { steering } from './checks/steering.js';
import { ChainDoc } from './doc.js';
import { readPlan } from './plan.js';
import type { Report } from './problems.js';
import { ONLY } from './records.js';
import type { Successors } from './successors.js';
import { type Chain, type Check, Turn } from './turn.js';
import { Works } from './works.js';

function checksOf(chain: Chain): Check[] {
  const works = new Works(chain);
  return [
    final(chain),
    exclusive(chain),
    // The checks after this one read what it works out.
    (turn) => works.replay(turn),
    claims(chain),
    attempts(chain, works),
    independent(chain, works),
    gated(chain, works),
    order(chain, works),
    steering(chain),
    retries(chain),
    skips(chain),
  ];
}

/** Checks one chain doc of a log. Give it every commit from the one that starts the chain. */
export class ChainChecker {
  readonly doc: ChainDoc;
  #chain: Chain | undefined;
  #checks: Check[] = [];
  #moment = 0;

  constructor(
    docName: string,
    private readonly charter: Charter,
    private readonly blobs: Blobs,
    private readonly successors: Successors,
    private readonly isCalledOff = () => false,
  ) {
    this.doc = new ChainDoc(docName, blobs);
  }

  /** Nothing if the doc is too damaged to check any further. */
  check(commit: Commit, report: Report): Turn | undefined {
    if (!this.doc.advance(commit, report)) return undefined;
    const chain = this.#chain ?? this.#begin(commit, report);
    if (!chain) return undefined;

    const turn = new Turn(chain, commit, this.#moment, report);
    this.#moment = turn.end + 1;
    for (const { intent } of turn.deeds.values()) {
      for (const blob of attachmentsOfIntent(intent)) this.blobs.check(blob, report);
    }
    for (const check of this.#checks) check(turn);
    return turn;
  }

  #begin({ log }: Commit, report: Report): Chain | undefined {
    const header = this.doc.header.get(ONLY);
    const stored = typeof header?.plan === 'object' ? this.blobs.read(header.plan, report) : header?.plan;
    const plan = stored && readPlan(typeof stored === 'string' ? stored : new TextDecoder().decode(stored));
    if (!header || !plan) {
      report('Intact', 'the chain starts without a sound plan');
      return undefined;
    }
    this.#chain = {
      id: docIdOf(log, this.doc.name),
      charter: this.charter,
      successors: this.successors,
      header,
      plan,
      doc: this.doc,
      isCalledOff: this.isCalledOff,
    };
    this.#checks = checksOf(this.#chain);
    return this.#chain;
  }
}
