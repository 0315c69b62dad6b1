/** One node of a release that lacks a feature which all the work requires. It may only store and forward those logs. */
import { decodeTrusted } from '../../src/protocol/codec.js';
import { kindOf } from '../../src/protocol/ids.js';
import type { Host } from '../../test/sim/world.js';
import { LATER } from '../../test/support/releases.js';
import { startAgent } from './agents.js';
import type { Entry } from './commit-tree.js';
import type { LogObserver } from './committed-logs.js';
import type { Run, Work } from './run.js';

export class OlderNode implements LogObserver {
  isUpgraded = false;

  constructor(
    private readonly run: Run,
    readonly host: Host,
  ) {
    run.checker.logs.observers.push(this);
    run.recorder.count('nodes that lack a feature');
  }

  stored({ log, seq, by, acts, votes = [], consent }: Entry): void {
    if (this.isUpgraded || kindOf(log) === 'agent') return;
    const succession = [...votes, ...(consent ? [consent] : [])].map(({ body }) => decodeTrusted<{ by: string }>(body));
    if ([{ by }, ...acts, ...succession].some((signed) => signed.by === this.host.did))
      this.run.recorder.violate(
        `Compatible: ${this.host.name} signed in commit ${seq} of ${log}, which it cannot read`,
      );
  }

  async upgrade(): Promise<void> {
    if (this.isUpgraded) return;
    this.isUpgraded = true;
    this.run.recorder.count('upgrades');
    this.run.recorder.trace(`${this.host.name} is upgraded`);
    startAgent(this.run, await this.host.restart(LATER));
  }

  /** Until it is upgraded, it says that it must be, and shows nothing of the work. */
  async checkRefuses(works: readonly Work[]): Promise<void> {
    const { recorder, checker } = this.run;
    const { client, name } = this.host;
    const stored = works.filter(({ id }) => checker.logs.isStoredOn(this.host, id));
    if (this.isUpgraded || stored.length === 0) return;
    for (const { id, isMission } of stored) {
      const code = await (isMission ? client.getMission(id) : client.getChain(id)).catch((error) => error.code);
      if (code !== 'upgrade_needed') recorder.violate(`Compatible: ${name} did not refuse to read ${id}`);
    }
    if (!(await client.getStatus()).problems.some((problem) => problem.includes('must upgrade')))
      recorder.violate(`Compatible: ${name} does not say that it must upgrade`);
  }
}
