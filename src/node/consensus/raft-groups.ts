/** Which logs of a room this node may write to, and its office in each one that has deputies. */
import type { Did } from '../../identity/did.js';
import type { LogId } from '../../protocol/ids.js';
import type { AnswerTo, QueryOf } from '../../protocol/messages.js';
import { hasDeputies } from '../../protocol/succession.js';
import { type Context, isTrusted } from '../context.js';
import { Raft } from './raft.js';
import { RaftState, type SeatParts } from './raft-state.js';
import { answerAppend, answerPoll } from './voter.js';

export class RaftGroups {
  readonly #byLog = new Map<LogId, Raft>();

  constructor(
    private readonly node: Pick<Context, 'identity' | 'settings'>,
    private readonly parts: SeatParts,
    private readonly onTaken: (log: LogId) => void,
  ) {}

  /** A leader with deputies leads only while it hears a majority. */
  leads(log: LogId): boolean {
    const { logs } = this.parts.ledger;
    if (logs.tip(log)?.leader !== this.node.identity.did) return false;
    return !hasDeputies(logs.voters(log)) || this.#officeIn(log)?.isWriting === true;
  }

  stir(log: LogId): void {
    this.#officeIn(log)?.stir();
  }

  /** For a log that is being pruned. Its ballot stays on disk, in case it comes back. */
  vacate(log: LogId): void {
    this.#byLog.get(log)?.close();
    this.#byLog.delete(log);
  }

  /** `from` must be a peer that the transport has authenticated. */
  async answer(query: QueryOf<'append' | 'poll'>, from: Did): Promise<AnswerTo<'append' | 'poll'> | undefined> {
    if (!this.parts.ledger.logs.head(query.log)) await this.parts.sync.with(from);
    const office = this.#officeIn(query.log);
    if (!office?.seat.others.includes(from)) return undefined;
    const answer = await (query.type === 'poll'
      ? answerPoll(office.seat, from, query)
      : answerAppend(office.seat, from, query));
    office.stir();
    return answer;
  }

  /** An agent is a voter only for a creator whom it trusts, or anyone could make it lead their work. */
  #officeIn(log: LogId): Raft | undefined {
    let office = this.#byLog.get(log);
    const voters = office ? [] : this.parts.ledger.logs.voters(log);
    if (hasDeputies(voters) && voters.includes(this.node.identity.did) && isTrusted(this.node, voters[0] as Did)) {
      office = new Raft(new RaftState(this.parts, log), () => this.onTaken(log));
      this.#byLog.set(log, office);
    }
    return office;
  }
}
