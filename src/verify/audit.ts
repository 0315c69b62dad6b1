import type { History } from './history.js';
import { linkedCommits } from './links.js';
import { Problems } from './problems.js';

export interface AuditEntry {
  seq: number;
  time: number;
  type: string;
  by: string;
  chain_id?: string;
  step_id?: string;
  detail?: string;
  act?: string;
  commit: string;
}

export function auditTrail(history: History): AuditEntry[] {
  return linkedCommits(history, new Problems()).flatMap(({ seq, time, hash, acts }) =>
    acts.map(({ id, by, intent }) => ({ seq, time, type: intent.type, by, act: id, commit: hash })),
  );
}
