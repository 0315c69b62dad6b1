/**
 * Which cards rest on a work that has been retracted, edited or deleted. It follows each mission's checkpoints and
 * running cycle, and is kept on disk, because finished docs leave memory and cards outlast pruning.
 */
import type { Did } from '../../identity/did.js';
import { kindTermsOf } from '../../mission-kinds/index.js';
import type { LogId } from '../../protocol/ids.js';
import { tagOf } from '../../protocol/room.js';
import type { WrittenCard } from '../../rules/knowledge/cards.js';
import type { Recheck, Withdrawal } from '../../rules/knowledge/citations.js';
import { withdrawalOf, withRechecks } from '../../rules/knowledge/rechecks.js';
import { acceptedFindings, afterRechecks, latestCheckpoint } from '../../rules/mission/checkpoint.js';
import { chainEdit, type Edit, missionEdit } from '../../state/doc.js';
import type { Store, Table } from '../../state/store.js';
import type { LedgerView } from '../log/ledger.js';

/** What one mission has found of the citations of a mission: its own, or one that it began from. */
interface Entry {
  readonly mission: string;
  readonly created_at: number;
  readonly rechecks: readonly Recheck[];
}

export class Withdrawals {
  /** By the mission whose cards they are about, oldest mission first. */
  readonly #entries: Table<Entry[]>;
  readonly #merged = new Map<string, Recheck[]>();

  constructor(
    store: Store,
    private readonly ledger: LedgerView,
  ) {
    this.#entries = store.table(tagOf(ledger.room), 'card-rechecks');
  }

  of(card: Pick<WrittenCard, 'source' | 'citations' | 'content'>): Withdrawal | undefined {
    const mission = card.source?.mission_id;
    if (mission === undefined) return undefined;
    const rechecks =
      this.#merged.get(mission) ??
      withRechecks([], this.#entries.get(mission)?.flatMap((entry) => entry.rechecks) ?? []);
    this.#merged.set(mission, rechecks);
    // Reading a saved card's text takes a look in the store, which most missions never need.
    return rechecks.length > 0 ? withdrawalOf(card, rechecks) : undefined;
  }

  edited(edit: Edit): void {
    const chain = chainEdit(edit);
    const hasAccepted =
      chain?.doc.state.hasHadFindings &&
      chain.changes.some((change) => change.table === 'steps' && change.value?.status === 'completed');
    if (hasAccepted || missionEdit(edit)?.changes.some(({ table }) => table === 'checkpoints'))
      this.notice(edit.doc.log);
  }

  /** Brings a mission's entries up to date. It does nothing for any other log. */
  notice(log: LogId): void {
    const { ledger } = this;
    const mission = ledger.mission(log)?.state;
    const saved = mission && kindTermsOf(mission.header) && latestCheckpoint(mission, ledger.blobs);
    if (!saved) return;
    const chain = mission.runningChain && ledger.chain(mission.runningChain)?.state;
    const { rechecks = [] } = afterRechecks(saved, chain ? acceptedFindings(chain, ledger.blobs) : []);
    const entry = { mission: log, created_at: mission.header.created_at, rechecks };
    const known = this.#entries.get(log)?.find((one) => one.mission === log)?.rechecks ?? [];
    if (JSON.stringify(known) === JSON.stringify(rechecks)) return;
    for (const id of this.#lineageOf(log)) {
      const others = this.#entries.get(id)?.filter((one) => one.mission !== log) ?? [];
      this.#entries.put(
        id,
        [...others, entry].sort((a, b) => a.created_at - b.created_at),
      );
      this.#merged.delete(id);
    }
  }

  /** Anyone can begin a mission from another's checkpoint, which gives no say over that other's cards. */
  #lineageOf(log: LogId): Set<string> {
    const { ledger } = this;
    const leader = ledger.leaderOf(log) as Did;
    const lineage = new Set<string>([log]);
    for (const id of lineage) {
      const from = ledger.mission(id)?.state.header.from;
      const forerunner = from === undefined ? undefined : ledger.mission(from);
      if (forerunner && ledger.leaderOf(forerunner.log) === leader) lineage.add(forerunner.log);
    }
    return lineage;
  }
}
