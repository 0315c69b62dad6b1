/** The guarantees, as they can be seen from outside a node. */
import type { SocietyClient } from '../../src/operations/client.js';
import type { SocietyEvent } from '../../src/operations/events.js';
import type { Approval, Chain, HeldStep } from '../../src/operations/shapes.js';
import { parseDocId } from '../../src/protocol/ids.js';
import { verifyExport } from '../../src/verify/export.js';
import { DISK_FULL } from '../../test/sim/disk.js';
import type { Host } from '../../test/sim/host.js';
import { INJECTED } from '../../test/sim/injection.js';
import { Acknowledgements } from '../support/acknowledged.js';
import { CommittedLogs } from './committed-logs.js';
import { ParkedRecords } from './parked-records.js';
import { PlanChecks } from './plans/plan-checks.js';
import type { Recorder } from './recorder.js';
import { Resolutions } from './resolutions.js';
import type { Signatures } from './signatures.js';
import type { Strays } from './strays.js';

const STALLED = ['pending', 'submitted', 'reviewed'];

const completionOf = ({ attempts, assigned_to }: { attempts: number; assigned_to?: string }): string =>
  `attempt ${attempts} by ${assigned_to}`;

export class Checker {
  readonly acknowledged = new Acknowledgements();
  readonly logs: CommittedLogs;
  /** The hosts on which an injected exception was thrown. Each must verify every log at the end. */
  readonly injected = new Set<Host>();
  /** The hosts that are running on a damaged drive. */
  readonly damaged = new Set<Host>();
  readonly resolutions: Resolutions;
  readonly plans: PlanChecks;
  /** By step: whose attempts, and which, it was shown to be completed by. */
  readonly #completions = new Map<string, { chain: string; step: string; shown: Set<string> }>();
  /** By chain, step and memo: the inputs that a result was made from. */
  readonly #inputs = new Map<string, HeldStep['inputs']>();
  readonly #approved = new Set<string>();
  readonly #secrets = new Set<string>();

  constructor(
    private readonly recorder: Recorder,
    signatures: Signatures,
  ) {
    this.logs = new CommittedLogs(recorder, signatures);
    this.resolutions = new Resolutions(recorder, this.logs.tree, this.logs.losses);
    this.plans = new PlanChecks(recorder);
    this.logs.observers.push(this.resolutions, new ParkedRecords(recorder, this.logs));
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

  onEvent(host: Host, event: SocietyEvent): void {
    const { name, drive, injection } = host;
    if (event.type === 'fork' && !this.logs.mayFork(event.log))
      this.recorder.violate(`Final: ${name} reports a fork: ${event.message}`);
    if (event.type === 'notice') {
      const { level, message } = event;
      const hasCause =
        (drive.isFull && message.includes(DISK_FULL)) ||
        (injection && message.includes(INJECTED)) ||
        (this.damaged.has(host) && message.includes('The store is damaged'));
      const isBug = level === 'fatal' ? !hasCause : /quarantined|threw/.test(message);
      if (isBug) this.recorder.violate(`${name} gave notice: ${message}`);
    }
    if (event.type === 'step' && event.status === 'completed') {
      const { chain_id: chain, step_id: step } = event;
      const name = `${step} of ${chain}`;
      const shown = this.#completions.get(name)?.shown ?? new Set();
      if (shown.size === 0) this.recorder.count('steps completed');
      this.#completions.set(name, { chain, step, shown: shown.add(completionOf(event)) });
      // Otherwise it is judged at the end, when it is known which commits were lost.
      if (!this.logs.losses.touches(parseDocId(chain)?.log ?? '')) this.#checkExclusive(name, shown);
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

  madeFrom(step: HeldStep, memo: string): void {
    this.#inputs.set(`${step.chain_id} ${step.step_id} ${memo}`, step.inputs);
    this.plans.madeFrom(step, memo);
  }

  /** No result may count beside other inputs than it was made from, as one from another branch might. */
  checkInputs({ chain_id, rerun_of, steps }: Chain): void {
    for (const { step_id, result, kept } of steps.filter(({ status }) => status === 'completed')) {
      for (const input of this.#inputs.get(`${kept ? rerun_of : chain_id} ${step_id} ${result?.memo}`) ?? []) {
        if (steps.find((step) => step.step_id === input.step_id)?.result?.memo !== input.memo)
          this.recorder.violate(
            `Exclusive: ${step_id} of ${chain_id} was made from a ${input.step_id} that does not count`,
          );
      }
    }
  }

  checkExplained({ chain_id, steps }: Chain): void {
    for (const { step_id, status, waiting } of steps) {
      if (STALLED.includes(status) && !waiting?.detail)
        this.recorder.violate(`Explained: ${step_id} of ${chain_id} is ${status}, and does not say why`);
    }
  }

  /** `chains` are all that there were, as a node shows them at the end. */
  checkStillCompleted(chains: readonly Chain[], strays: Strays): void {
    for (const [name, { chain, step, shown }] of this.#completions) {
      if (strays.hasCompleted(chain, step)) continue;
      this.#checkExclusive(name, shown);
      const now = chains.find(({ chain_id }) => chain_id === chain)?.steps.find(({ step_id }) => step_id === step);
      if (now?.status !== 'completed' || !shown.has(completionOf(now)))
        this.recorder.violate(`Final: ${name} was completed by ${[...shown][0]}, and no longer is`);
    }
  }

  async checkHistory(client: SocietyClient, id: string, isOffline: boolean): Promise<void> {
    const verdict = isOffline ? verifyExport((await client.exportLog(id)).text) : await client.verify(id);
    if (!verdict.ok || verdict.problems.length > 0) this.recorder.violate(`verify: ${verdict.problems.join(' ')}`);
  }

  async checkDurable(client: SocietyClient, strays: Strays): Promise<void> {
    this.recorder.count('acknowledged calls', this.acknowledged.calls.length);
    for (const lost of await this.acknowledged.lostBy(strays.addedTo(client)))
      this.recorder.violate(`Durable: ${lost}`);
  }

  #checkExclusive(step: string, [first, second]: Set<string>): void {
    if (second) this.recorder.violate(`Exclusive: ${step} was completed by ${first}, then by ${second}`);
  }
}
