/**
 * Restores members and damages their stores, one at a time, while kills and freezes go on. The next fault waits until
 * the victim has back what the others held, so that no two faults together take the last copy of anything.
 */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { storePathOf } from '../../src/node/adapters/home.js';
import type { Random } from '../../test/sim/random.js';
import * as damage from './damage.js';
import type { Facts } from './facts.js';
import type { Faults } from './faults.js';
import { Holdings } from './holdings.js';
import type { Load } from './load.js';
import type { Member } from './member.js';
import { backUp, copyFiles, type Save, snapshot } from './restores.js';

export const MIN_DISK_FAULTS_PER_MINUTE = 2;
/** How long at least a restore sets its victim back. */
const SET_BACK_MS = [1_500, 4_000] as const;
/** Longer than the wait for members at each start. */
const APART_MS = [4_000, 6_000] as const;

export interface Stage {
  readonly members: readonly Member[];
  readonly faults: Faults;
  readonly load: Load;
  readonly folder: string;
  readonly random: Random;
  readonly signal: AbortSignal;
}

/** Resolves to whether it found something to hit. */
type Strike = () => Promise<boolean>;
/** Runs while the victim of the fault before recovers. */
type Prepare = (victim: Member) => Promise<Strike>;
type Kind = readonly [name: string, prepare: Prepare];

export class DiskFaults {
  /** The name of each fault that has struck. */
  readonly done: string[] = [];
  /** How many damaged tables LevelDB rewrote before the node had seen the damage. */
  compacted = 0;
  readonly #holdings: Holdings;
  readonly #unreturned: string[] = [];
  /** For each time that a store was damaged, the files that its home must keep. */
  readonly #damaged: { victim: Member; files: Map<string, string> }[] = [];
  #deck: Kind[] = [];

  readonly #kinds: readonly Kind[] = [
    ['backup restored', (victim) => this.#restore(victim, backUp)],
    ['files copied back', (victim) => this.#restore(victim, copyFiles)],
    ['files copied back while apart', (victim) => this.#restore(victim, copyFiles, { isApart: true })],
    ['snapshot', (victim) => this.#restore(victim, snapshot)],
    ['bit flipped in a table', async (victim) => () => this.#damageStopped(victim, damage.flipInTable)],
    ['bit flipped in an open table', async (victim) => () => this.#damageRunning(victim)],
    ['CURRENT deleted', async (victim) => () => this.#damageStopped(victim, damage.deleteCurrent)],
    ['bit flipped in a write-ahead log', async (victim) => () => this.#damageStopped(victim, damage.flipInLog)],
    ['write-ahead log halved', async (victim) => () => this.#damageStopped(victim, damage.halveLog)],
  ];
  readonly #fork: Kind = ['snapshot while apart', (victim) => this.#restore(victim, snapshot, { isApart: true })];

  constructor(private readonly stage: Stage) {
    this.#holdings = new Holdings(stage.members, stage.faults, stage.load, stage.signal);
  }

  get held(): Facts {
    return this.#holdings.all;
  }

  get excused(): number {
    return this.#holdings.excused;
  }

  get repairs(): number {
    return this.stage.members.flatMap(({ home }) => damage.foldersSetAsideIn(home)).length;
  }

  async strikeFor(durationMs: number): Promise<void> {
    const { members, faults, random } = this.stage;
    const endMs = performance.now() + durationMs;
    let last: Member | undefined;
    let recovery: Promise<unknown> | undefined;
    for (let turn = 0; performance.now() < endMs; turn++) {
      const [name, prepare] = this.#draw(turn);
      const victim = random.pick(members.filter((member) => member !== last));
      const [strike] = await Promise.all([prepare(victim), recovery]);
      if (this.#unreturned.length > 0) return;
      const time = new Date().toISOString().slice(11, 19);
      if (await faults.spare(victim, strike)) {
        this.done.push(name);
        console.log(`${time} ${victim.name}: ${name}`);
      }
      last = victim;
      recovery = this.#holdings.returnedTo(victim).then((missing) => {
        this.#unreturned.push(...missing.map((line) => `${victim.name}, after "${name}": ${line}`));
      });
    }
    await recovery;
  }

  violations(): string[] {
    const deleted = this.#damaged.flatMap(({ victim: { name, home }, files }) =>
      [...files].flatMap(([file, hash]) =>
        damage.isSetAside(home, file, hash) ? [] : `${name}: ${file} of a damaged store was not kept as it was.`,
      ),
    );
    const needless = this.stage.members.flatMap((member) => {
      const damages = this.#damaged.filter(({ victim }) => victim === member).length;
      const repairs = damage.foldersSetAsideIn(member.home).length;
      return repairs > damages
        ? `${member.name}: ${repairs} repairs, of a store that was damaged ${damages} times.`
        : [];
    });
    return [...this.#unreturned, ...deleted, ...needless];
  }

  /** Every fourth fault aims at a fork. The others come in a random order, each once before any comes again. */
  #draw(turn: number): Kind {
    if (turn % 4 === 0) return this.#fork;
    if (this.#deck.length === 0) this.#deck = [...this.#kinds];
    const kind = this.stage.random.pick(this.#deck);
    this.#deck = this.#deck.filter((other) => other !== kind);
    return kind;
  }

  async #restore(victim: Member, save: Save, { isApart = false } = {}): Promise<Strike> {
    const { faults, load, folder, random, signal } = this.stage;
    const { isLater, putBack } = await faults.spare(victim, async () => {
      await load.lead(victim, signal);
      const isLater = this.#holdings.mark();
      const putBack = await save(victim, join(folder, `${victim.name}.saved`), signal);
      await load.addCard(victim, signal);
      await sleep(random.between(SET_BACK_MS), undefined, { signal });
      return { isLater, putBack };
    });
    return async () => {
      await faults.kill(victim);
      await this.#holdings.recordBeside(victim);
      await this.#holdings.excuse(victim, isLater);
      await putBack();
      await (isApart ? this.#startApart(victim) : victim.start(signal));
      return true;
    };
  }

  /** The others are frozen, which to the victim is a network that drops every packet. */
  #startApart(victim: Member): Promise<void> {
    const { members, load, random, signal } = this.stage;
    const workAlone = async (): Promise<void> => {
      await victim.start(signal);
      void load.addCard(victim, signal);
      await sleep(random.between(APART_MS), undefined, { signal });
    };
    const others = members.filter((member) => member !== victim);
    return others.reduce((task, member) => () => member.frozenDuring(task), workAlone)();
  }

  async #damageStopped(victim: Member, harm: damage.Damage): Promise<boolean> {
    const { faults, random, signal } = this.stage;
    const store = storePathOf(victim.home);
    await faults.kill(victim);
    const isHit = harm(store, random) !== undefined;
    if (isHit) {
      this.#damaged.push({ victim, files: damage.dataFilesIn(store) });
      await this.#holdings.recordBeside(victim);
      await this.#holdings.excuse(victim, () => true);
    }
    await victim.start(signal);
    return isHit;
  }

  /** The load gets a while to read the damage. Then a scan must find it, which bounds when the victim loses work. */
  async #damageRunning(victim: Member): Promise<boolean> {
    const { random, signal } = this.stage;
    const store = storePathOf(victim.home);
    await this.#holdings.recordBeside(victim);
    const name = damage.flipInTable(store, random);
    if (name === undefined) return false;
    victim.mayMeetDamage = true;
    const hash = damage.hashOf(join(store, name));
    await sleep(random.between([0, 3_000]), undefined, { signal });
    await victim.ask((client) => client.checkStore(), signal);
    const isLater = this.#holdings.mark();
    // A compaction may get to the table first. LevelDB then deletes it, and the node has no say in that.
    const isCompacted = !damage.isSetAside(victim.home, name, hash) && !existsSync(join(store, name));
    if (isCompacted) this.compacted++;
    this.#damaged.push({ victim, files: new Map(isCompacted ? [] : [[name, hash]]) });
    await this.#holdings.recordBeside(victim);
    await this.#holdings.excuse(victim, (call) => !isLater(call));
    victim.mayMeetDamage = false;
    return true;
  }
}
