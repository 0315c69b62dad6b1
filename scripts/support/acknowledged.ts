/** Durable: a record of what calls acknowledged, kept outside the nodes, and a check that a node still shows all of it. */
import { messageOf } from '../../src/errors.js';
import type { AuditEntry } from '../../src/operations/audit.js';
import type { SocietyClient } from '../../src/operations/client.js';

/**
 * `id` names a chain, a cycle's chain or a mission. Record a receipt only if it says `accepted`, since the leader may
 * yet refuse a queued act. Keep memos short and distinct: the audit log is searched for them.
 */
export type Acknowledged = { readonly id: string; readonly by: string } & (
  | { readonly call: 'summon' | 'createMission' }
  | { readonly call: 'claimStep' | 'reviewStep' | 'approve' | 'deny' | 'signalChain'; readonly step_id?: string }
  | { readonly call: 'submitStep'; readonly step_id: string; readonly memo: string }
  | { readonly call: 'handOver'; readonly to: string }
  | { readonly call: 'artifact'; readonly cid: string; readonly content: string }
);

export type Reader = Pick<SocietyClient, 'auditLog' | 'getArtifact'>;

const AUDIT_TYPES = {
  claimStep: 'claim',
  reviewStep: 'review',
  approve: 'approve',
  deny: 'deny',
  signalChain: 'signal',
} as const;

function isRecordOf(call: Acknowledged, { type, by, step_id, detail = '' }: AuditEntry): boolean {
  // A handover promises that the successor leads, which is as true if an election overtook it.
  if (call.call === 'handOver' && type === 'elected') return by === call.to;
  if (by !== call.by || detail.startsWith('refused')) return false;
  if (call.call === 'handOver') return type === 'handover' && detail === `to ${call.to}`;
  if (call.call === 'submitStep')
    return type === 'submit' && step_id === call.step_id && detail.endsWith(`: ${call.memo}`);
  if (
    call.call === 'claimStep' ||
    call.call === 'reviewStep' ||
    call.call === 'approve' ||
    call.call === 'deny' ||
    call.call === 'signalChain'
  )
    return type === AUDIT_TYPES[call.call] && (call.step_id === undefined || step_id === call.step_id);
  return false;
}

export class Acknowledgements {
  readonly calls: Acknowledged[] = [];

  record(call: Acknowledged): void {
    this.calls.push(call);
  }

  /** One line for each call that the node has lost. Ask a node that has caught up. */
  async lostBy(client: Reader): Promise<string[]> {
    const lost = await this.#missingFrom(client, this.calls);
    return [...lost].map(
      ([call, why]) => `${JSON.stringify({ ...call, content: undefined })} was acknowledged, and ${why}`,
    );
  }

  /** For when an agent loses its disk: drops those of its calls that are at risk and that `others` do not show. */
  async excuse(by: string, isAtRisk: (call: Acknowledged) => boolean, others: Reader): Promise<number> {
    const own = this.calls.filter((call) => call.by === by);
    const excused = [...(await this.#missingFrom(others, own)).keys()].filter(isAtRisk);
    for (const call of excused) this.calls.splice(this.calls.indexOf(call), 1);
    return excused.length;
  }

  async #missingFrom(client: Reader, calls: readonly Acknowledged[]): Promise<Map<Acknowledged, string>> {
    const unmatched = new Map<string, AuditEntry[]>();
    const isKept = async (call: Acknowledged): Promise<boolean> => {
      if (call.call === 'artifact') return (await client.getArtifact(call.cid)).content === call.content;
      const entries = unmatched.get(call.id) ?? (await client.auditLog(call.id));
      unmatched.set(call.id, entries);
      // A node that lacks the log has thrown by now.
      if (call.call === 'summon' || call.call === 'createMission') return true;
      // Each audit entry matches only one call, so that a later approval of a step cannot hide the loss of an earlier
      // one.
      const at = entries.findIndex((entry) => isRecordOf(call, entry));
      if (at >= 0) entries.splice(at, 1);
      return at >= 0;
    };

    const lost = new Map<Acknowledged, string>();
    for (const call of [...calls]) {
      try {
        if (!(await isKept(call))) lost.set(call, 'is gone.');
      } catch (error) {
        lost.set(call, `cannot be read: ${messageOf(error)}`);
      }
    }
    return lost;
  }
}
