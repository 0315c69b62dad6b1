/** The guarantees, as they can be seen from outside a node. */
import { isDeepStrictEqual } from 'node:util';
import type { SocietyClient } from '../../src/operations/client.js';
import type { Approval, Chain, HeldStep, SocietyEvent } from '../../src/operations/shapes.js';
import { verifyExport } from '../../src/verify/export.js';
import type { Host } from '../../test/sim/host.js';
import { Acknowledgements } from '../support/acknowledged.js';
import type { Findings } from './findings.js';
import { Published } from './published.js';

const STALLED = ['pending', 'submitted', 'reviewed'];

export class Checker {
  readonly acknowledged = new Acknowledgements();
  readonly published: Published;
  /** Whose attempt, and which, each step was first shown to be completed by. */
  readonly #completions = new Map<string, string>();
  readonly #approved = new Set<string>();

  constructor(private readonly findings: Findings) {
    this.published = new Published(findings);
  }

  hear({ name, drive }: Host, event: SocietyEvent): void {
    if (event.type === 'fork') this.findings.violate(`Final: ${name} reports a fork: ${event.message}`);
    if (event.type === 'notice') {
      const isBug = event.level === 'fatal' ? !drive.isFull : /quarantined|threw/.test(event.message);
      if (isBug) this.findings.violate(`${name} gave notice: ${event.message}`);
    }
    if (event.type === 'step' && event.status === 'completed') {
      const step = `${event.step_id} of ${event.chain_id}`;
      const completion = `attempt ${event.attempts} by ${event.assigned_to}`;
      const first = this.#completions.get(step) ?? completion;
      if (!this.#completions.has(step)) this.findings.count('steps completed');
      this.#completions.set(step, first);
      if (first !== completion)
        this.findings.violate(`Final: ${step} was completed by ${first}, then by ${completion}`);
    }
  }

  /** Call before the approver signs. */
  willApprove({ chain_id, step_id, action }: Approval): void {
    this.#approved.add(`${action} in ${step_id} of ${chain_id}`);
  }

  beginsGated({ chain_id, step_id }: HeldStep, action: string): void {
    const what = `${action} in ${step_id} of ${chain_id}`;
    this.findings.count('gated actions');
    if (!this.#approved.has(what)) this.findings.violate(`Gated: ${what} began, and nobody had approved it`);
  }

  checkExplained({ chain_id, steps }: Chain): void {
    for (const { step_id, status, waiting } of steps) {
      if (STALLED.includes(status) && !waiting?.detail)
        this.findings.violate(`Explained: ${step_id} of ${chain_id} is ${status}, and does not say why`);
    }
  }

  /** `chains` are all that there were, as a node shows them at the end. */
  checkStillCompleted(chains: readonly Chain[]): void {
    const completions = new Map<string, string>(
      chains.flatMap(({ chain_id, steps }) =>
        steps
          .filter(({ status }) => status === 'completed')
          .map(
            (step) => [`${step.step_id} of ${chain_id}`, `attempt ${step.attempts} by ${step.assigned_to}`] as const,
          ),
      ),
    );
    for (const [step, first] of this.#completions) {
      if (completions.get(step) !== first)
        this.findings.violate(`Final: ${step} was completed by ${first}, and no longer is`);
    }
  }

  async checkHistory(client: SocietyClient, id: string, isOffline: boolean): Promise<void> {
    const verdict = isOffline ? verifyExport((await client.exportLog(id)).text) : await client.verify(id);
    if (!isDeepStrictEqual(verdict, { ok: true, problems: [] }))
      this.findings.violate(`verify: ${verdict.problems.join(' ')}`);
  }

  async checkDurable(client: SocietyClient): Promise<void> {
    this.findings.count('acknowledged calls', this.acknowledged.calls.length);
    for (const lost of await this.acknowledged.lostBy(client)) this.findings.violate(`Durable: ${lost}`);
  }
}
