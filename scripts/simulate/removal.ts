/** Revocable: the founder removes or replaces one key, whose node runs on, writes, and may be invited again. */
import { SocietyError } from '../../src/errors.js';
import { decodeTrusted } from '../../src/protocol/codec.js';
import { decodeInvite } from '../../src/protocol/invite.js';
import type { Signed } from '../../src/protocol/signed.js';
import type { CutHead, StatementBody } from '../../src/protocol/statements.js';
import { checked } from '../../src/state/checksum.js';
import type { DiskWrite } from '../../src/state/disk.js';
import type { Machine } from '../../test/sim/machine.js';
import type { Host } from '../../test/sim/world.js';
import { agreedView } from './agreement.js';
import { type Entry, leadsTo } from './commit-tree.js';
import type { LogObserver } from './committed-logs.js';
import { apart, restoreNow, someProgress } from './restores.js';
import { founderOf, members, type Run, type Work } from './run.js';

/** Longer than the interval between syncs. */
const SPREAD_MS = 2_500;
const RETRY_MS = 1_000;
const CATCH_UP_MS = 60_000;

const secretIn = (invite: string): string => decodeInvite(invite).key.secret.join();

export class Removal implements LogObserver {
  /** The statements on each machine's drive, by their keys there. */
  readonly #known = new Map<Machine, Map<string, StatementBody>>();
  /** One that it was given after its removal. Members replace that secret only if they see the key use it. */
  invite: string | undefined;
  readonly #acts = new Set<string>();
  /** What the key has signed since its removal was acknowledged. */
  #late: Set<Entry> | undefined;

  constructor(
    private readonly run: Run,
    readonly outcast: Host,
    readonly successor: Host | undefined,
  ) {
    const { logs } = run.checker;
    logs.observers.push(this);
    for (const { acts } of logs.tree.entries) for (const { id } of acts) this.#acts.add(id);
  }

  async make(): Promise<void> {
    const { run, outcast, successor } = this;
    const { world, recorder, checker } = run;
    const founder = founderOf(run);
    const { client } = founder;
    if (!this.#isKnown('remove')) this.#late = undefined;
    for (let waitedMs = 0; ; waitedMs += RETRY_MS) {
      checker.logs.losses.cut(outcast.did, checker.logs.heldBy(founder));
      const call = successor ? client.replaceMember(outcast.did, successor.did) : client.removeMember(outcast.did);
      const outcome = await world.run<unknown>(call).catch((error: unknown) => error);
      if (!(outcome instanceof Error)) break;
      // A founder that was restored refuses until it has caught up.
      if (!(outcome instanceof SocietyError && outcome.code === 'unavailable' && waitedMs < CATCH_UP_MS)) throw outcome;
      await world.advance(RETRY_MS);
    }
    this.#late ??= new Set();
    recorder.count(successor ? 'keys replaced' : 'keys removed');
    recorder.trace(`${outcast.name} is ${successor ? `replaced by ${successor.name}` : 'removed'}`);
    if (this.#cutsOn(founder, '').length === 0)
      recorder.violate(`Revocable: ${founder.name} acknowledged a removal that is not on its disk`);
  }

  /** If the founder was restored before any member that stays had heard, it has to say it again. */
  async repeatIfForgotten(): Promise<void> {
    if (this.#isKnown('remove') && (!this.successor || this.#isKnown('replace'))) return;
    this.run.recorder.count('removals that no member had heard of');
    await this.make();
  }

  written(machine: Machine, batch: readonly DiskWrite[], isWholeDrive: boolean): void {
    const known = (!isWholeDrive && this.#known.get(machine)) || new Map<string, StatementBody>();
    this.#known.set(machine, known);
    for (const [key, value] of batch.filter(([key]) => key.includes('/statements/'))) {
      if (value) known.set(key, decodeTrusted<StatementBody>(decodeTrusted<Signed>(checked(key, value)).body));
      else this.run.recorder.violate(`Revocable: ${machine.name} deleted ${key}`);
    }
  }

  /** An act that a leader took before it had heard may be carried over from another branch. */
  stored(entry: Entry): void {
    const { run, outcast } = this;
    if (entry.by === outcast.did) this.#late?.add(entry);
    const leader = members(run).find(({ did }) => did === entry.by);
    for (const { id, by, intent, isRefused } of entry.acts) {
      if (by === outcast.did && !isRefused && !this.#acts.has(id) && leader && this.#cutsOn(leader, '').length > 0)
        run.recorder.violate(`Revocable: ${leader.name} knew of the removal, and took a ${intent.type} by that key`);
      this.#acts.add(id);
    }
  }

  appended({ by, log, seq, hash }: Entry, machine: Machine): void {
    if (by !== this.outcast.did || machine === this.outcast) return;
    if (this.#cutsOn(machine, log).some(([, last, lastHash]) => seq >= last && hash !== lastHash))
      this.run.recorder.violate(`Revocable: ${machine.name} knew of the cut, and took commit ${seq} of ${log}`);
  }

  /** Once the members have caught up. */
  async checkStaysOut(): Promise<void> {
    const { run, outcast } = this;
    const { world, random, recorder, checker, cards } = run;
    const { logs } = checker;
    const secretOf = async ({ client }: Host) => secretIn((await client.getInvite()).invite);
    const { removed, present } = await agreedView(run, members(run), 'who is in the room', async (host) => ({
      removed: (await host.client.listRemovedMembers()).map(({ did }) => did),
      present: (await host.client.listMembers()).some(({ did }) => did === outcast.did),
      secret: await secretOf(host),
    }));
    if (present || removed.join() !== outcast.did) recorder.violate(`Revocable: ${outcast.name} is back in the room`);

    const writer = random.pick(members(run));
    await cards.add(writer);
    await world.advance(SPREAD_MS);
    if (logs.heldBy(outcast).has(logs.lastOfOwnLog(writer) as Entry))
      recorder.violate(`Revocable: ${outcast.name} still gets what members write`);
    const secret = await secretOf(founderOf(run));
    if (this.invite && secretIn(this.invite) === secret) recorder.count('removed keys that kept an invite unnoticed');
    else if ((await secretOf(outcast).catch(recorder.unlessRefused)) === secret)
      recorder.violate(`Revocable: ${outcast.name} has the room's secret`);

    recorder.count('commits signed after a removal', this.#late?.size);
    this.checkCuts();
  }

  /** Once the members have had time to hear of the removal. */
  checkCuts(): void {
    const { run, outcast } = this;
    const { recorder, checker } = run;
    const { logs } = checker;
    for (const member of members(run)) {
      for (const entry of logs.linesOn(member).filter(({ by }) => by === outcast.did)) {
        const isWithin = this.#cutsOn(member, entry.log).every(([, , hash]) => leadsTo(entry, logs.tree.get(hash)));
        if (!isWithin || this.#late?.has(entry))
          recorder.violate(
            `Revocable: ${member.name} counts commit ${entry.seq} of ${entry.log}, which is past the cut`,
          );
      }
    }
  }

  #isKnown(type: StatementBody['type']): boolean {
    return members(this.run).some((host) => this.#statementsOn(host).some((statement) => statement.type === type));
  }

  #statementsOn(machine: Machine): StatementBody[] {
    return [...(this.#known.get(machine)?.values() ?? [])];
  }

  /** One for each removal that the machine has stored. A log that a cut omits ends before its first commit. */
  #cutsOn(machine: Machine, log: string): CutHead[] {
    return this.#statementsOn(machine).flatMap((statement) =>
      statement.type === 'remove' ? [statement.cut.heads.find(([id]) => id === log) ?? ([log, -1, ''] as CutHead)] : [],
    );
  }
}

/** A member that is cut off with the key misses its removal, and takes what it writes meanwhile. */
export const remove =
  (isReplaced: boolean) =>
  async (run: Run, victim: Host, _: readonly Machine[], work: Work): Promise<void> => {
    const { world, random, recorder, cards, down } = run;
    const founder = founderOf(run);
    const rest = world.hosts.filter((host) => host !== founder);
    const outcast = isReplaced ? work.creator : victim === founder ? random.pick(rest) : victim;
    await someProgress(run, founder, work.id);
    const others = world.hosts.filter((host) => host !== outcast);
    const companions = random.chance(0.6) ? [random.pick(rest.filter((host) => host !== outcast))] : [];
    const healed = apart(run, outcast, others, companions);
    await world.advance(random.between([0, 1_000]));
    await world.until(() => !down.has(founder));

    down.add(founder);
    const backup = founder.backup();
    const successor = isReplaced ? random.pick(others.filter((host) => host !== run.older?.host)) : undefined;
    run.removal = new Removal(run, outcast, successor);
    await run.removal.make();
    const { invite } = await world.run(founder.client.getInvite());
    down.delete(founder);
    for (const one of run.works) if (successor && one.creator === outcast) one.creator = successor;

    for (let writes = 0; writes < 2; writes++) {
      if (!down.has(outcast)) cards.add(outcast).catch(recorder.unlessRefused);
      await world.advance(random.between([0, 1_000]));
      if (writes > 0 || down.has(outcast) || !random.chance(0.4)) continue;
      recorder.count('removed keys invited again');
      run.removal.invite = invite;
      outcast.client.joinRoom(invite).catch(recorder.unlessRefused);
    }
    if (random.chance(0.35)) {
      recorder.count('founders restored from before a removal');
      await restoreNow(run, founder, backup, { isDetected: random.chance(0.5), others: rest, companions });
    }
    await healed;
  };
