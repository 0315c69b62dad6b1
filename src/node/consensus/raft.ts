/** This node's part in one log with deputies, whether it leads, follows or stands for election. */
import { docIdOf, MAIN_DOC } from '../../protocol/ids.js';
import { randomShare } from '../context.js';
import { Alarm } from '../shared/timers.js';
import { campaign } from './campaign.js';
import { RaftLeader } from './raft-leader.js';
import { HEARTBEAT_MS, LEADER_SILENCE_MS, type RaftState } from './raft-state.js';

export class Raft {
  #herald: RaftLeader | undefined;
  #isWriting = false;
  #isCampaigning = false;
  readonly #alarm: Alarm;

  constructor(
    readonly seat: RaftState,
    /** This node may write to the log, for the first time or again. */
    private readonly onTaken: () => void,
  ) {
    this.#alarm = new Alarm(seat.parts.node.clock, () => this.#tick());
    this.stir();
  }

  /** Once false it stays so until `onTaken`, so that whoever asked and gave up is told when to start again. */
  get isWriting(): boolean {
    this.#isWriting &&= this.#mayWrite();
    return this.#isWriting;
  }

  /** Call when the log has changed, or someone wants it to. */
  stir(): void {
    this.#currentHerald()?.send(false);
    this.#alarm.within(HEARTBEAT_MS);
  }

  close(): void {
    this.#alarm.clear();
  }

  /**
   * A leader that restarts goes on in its term, since all that it wrote is on its disk. One that has handed over goes
   * on sending until the handover is published. A successor counts itself as holding its tip, so it waits for its disk.
   */
  #currentHerald(): RaftLeader | undefined {
    const { log, tip, ballot, unsynced, parts } = this.seat;
    const { did } = parts.node.identity;
    const isLeader = tip.leader === did || parts.ledger.logs.tails.of(log).at(-1)?.by === did;
    if (!isLeader || ballot.term !== tip.term || unsynced.has(tip.hash)) this.#herald = undefined;
    else if (this.#herald?.term !== tip.term)
      this.#herald = new RaftLeader(this.seat, tip.term, () => this.#answered());
    return this.#herald;
  }

  #mayWrite(): boolean {
    const { log, tip, parts } = this.seat;
    const isLeader = tip.leader === parts.node.identity.did && this.#currentHerald()?.hearsMajority === true;
    return isLeader && parts.ledger.isDraftWhole(log);
  }

  #answered(): void {
    if (this.isWriting || !this.#mayWrite()) return;
    this.#isWriting = true;
    this.onTaken();
  }

  #tick(): void {
    const { log, parts, silenceMs, ballot, tip } = this.seat;
    const { ledger, node } = parts;
    const isOver = ledger.doc(docIdOf(log, MAIN_DOC))?.state.finished && ledger.logs.tails.of(log).length === 0;
    // An election that was begun is seen through, since it has unseated the only one who could take a retry.
    if ((isOver && ballot.term === tip.term) || ledger.setAside.has(log)) return;

    const herald = this.#currentHerald();
    herald?.send(true);
    // Followers look at uneven times, so that two of them seldom stand at once.
    this.#alarm.within(herald ? HEARTBEAT_MS : HEARTBEAT_MS * (0.5 + randomShare(node.entropy)));
    if (herald || this.#isCampaigning || silenceMs < LEADER_SILENCE_MS) return;
    this.#isCampaigning = true;
    campaign(this.seat)
      .catch(node.events.report)
      .finally(() => {
        this.#isCampaigning = false;
      });
  }
}
