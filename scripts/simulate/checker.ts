/** The guarantees, as they can be seen from outside a node. */
import { isDeepStrictEqual } from 'node:util';
import type { SocietyClient } from '../../src/operations/client.js';
import type { Approval, Chain, HeldStep, SocietyEvent } from '../../src/operations/shapes.js';
import { verifyExport } from '../../src/verify/export.js';
import { DISK_FULL } from '../../test/sim/disk.js';
import type { Host } from '../../test/sim/host.js';
import { INJECTED } from '../../test/sim/injection.js';
import { Acknowledgements } from '../support/acknowledged.js';
import { CommittedLogs } from './committed-logs.js';
import type { Recorder } from './recorder.js';
import type { Signatures } from './signatures.js';

const STALLED = ['pending', 'submitted', 'reviewed'];

export class Checker {
  readonly acknowledged = new Acknowledgements();
  readonly logs: CommittedLogs;
  /** The hosts on which an injected exception was thrown. Each must verify every log at the end. */
  readonly injected = new Set<Host>();
  /** Whose attempt, and which, each step was first shown to be completed by. */
  readonly #completions = new Map<string, string>();
  readonly #approved = new Set<string>();
  readonly #secrets = new Set<string>();

  constructor(
    private readonly recorder: Recorder,
    signatures: Signatures,
  ) {
    this.logs = new CommittedLogs(recorder, signatures);
  }

  watch(host: Host): void {
    host.drive.onWritten = (batch) => {
      this.logs.written(host, batch);
      for (const secret of this.#secrets) {
        const [key] = batch.find(([, value]) => value && Buffer.from(value).includes(secret)) ?? [];
        if (key) this.recorder.violate(`Contained: ${host.name} stored a node's private key under ${key}`);
      }
    };
  }

  /** The host's private key as text, for a careless agent to quote. No drive may ever hold it. */
  secretOf({ identity }: Host): string {
    const secret = Buffer.from(identity.exportSeed()).toString('hex');
    this.#secrets.add(secret);
    this.recorder.count('secrets quoted');
    return secret;
  }

  onEvent({ name, drive, injection }: Host, event: SocietyEvent): void {
    if (event.type === 'fork') this.recorder.violate(`Final: ${name} reports a fork: ${event.message}`);
    if (event.type === 'notice') {
      const { level, message } = event;
      const hasCause = (drive.isFull && message.includes(DISK_FULL)) || (injection && message.includes(INJECTED));
      const isBug = level === 'fatal' ? !hasCause : /quarantined|threw/.test(message);
      if (isBug) this.recorder.violate(`${name} gave notice: ${message}`);
    }
    if (event.type === 'step' && event.status === 'completed') {
      const step = `${event.step_id} of ${event.chain_id}`;
      const completion = `attempt ${event.attempts} by ${event.assigned_to}`;
      const first = this.#completions.get(step) ?? completion;
      if (!this.#completions.has(step)) this.recorder.count('steps completed');
      this.#completions.set(step, first);
      if (first !== completion)
        this.recorder.violate(`Exclusive: ${step} was completed by ${first}, then by ${completion}`);
    }
  }

  /** Call before the approver signs. */
  willApprove({ chain_id, step_id, action }: Approval): void {
    this.#approved.add(`${action} in ${step_id} of ${chain_id}`);
  }

  beginsGated({ chain_id, step_id }: HeldStep, action: string): void {
    const what = `${action} in ${step_id} of ${chain_id}`;
    this.recorder.count('gated actions');
    if (!this.#approved.has(what)) this.recorder.violate(`Gated: ${what} began, and nobody had approved it`);
  }

  checkExplained({ chain_id, steps }: Chain): void {
    for (const { step_id, status, waiting } of steps) {
      if (STALLED.includes(status) && !waiting?.detail)
        this.recorder.violate(`Explained: ${step_id} of ${chain_id} is ${status}, and does not say why`);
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
        this.recorder.violate(`Final: ${step} was completed by ${first}, and no longer is`);
    }
  }

  async checkHistory(client: SocietyClient, id: string, isOffline: boolean): Promise<void> {
    const verdict = isOffline ? verifyExport((await client.exportLog(id)).text) : await client.verify(id);
    if (!isDeepStrictEqual(verdict, { ok: true, problems: [] }))
      this.recorder.violate(`verify: ${verdict.problems.join(' ')}`);
  }

  async checkDurable(client: SocietyClient): Promise<void> {
    this.recorder.count('acknowledged calls', this.acknowledged.calls.length);
    for (const lost of await this.acknowledged.lostBy(client)) this.recorder.violate(`Durable: ${lost}`);
  }
}
