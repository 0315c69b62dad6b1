/** One run: start the members, inject faults under load, let them recover, and check the outcome. */
import { once } from 'node:events';
import { join } from 'node:path';
import { Random } from '../../test/sim/random.js';
import { DiskFaults, MIN_DISK_FAULTS_PER_MINUTE } from './disk-faults.js';
import { Faults, MIN_KILLS_PER_MINUTE } from './faults.js';
import { giveUpGaps, settle, violationsOn } from './judge.js';
import { Load } from './load.js';
import { Member } from './member.js';
import { tally } from './tally.js';
import { printTotals } from './totals.js';

const NAMES = ['ada', 'bob', 'cy', 'di', 'eve'];
const MINUTE_MS = 60_000;
const SETTLE_MS = 3 * MINUTE_MS;
/** For starting, settling and judging. The last grows with the history, so a share of the run is added. */
const OVERTIME_MS = SETTLE_MS + 3 * MINUTE_MS;

export interface RunOptions {
  readonly folder: string;
  readonly minutes: number;
  readonly seed: number;
}

/** Returns the violations. However it ends, no daemon is left. */
export async function runChaos({ folder, minutes, seed }: RunOptions, interrupted: AbortSignal): Promise<string[]> {
  const ended = new AbortController();
  const signal = AbortSignal.any([interrupted, ended.signal]);
  const durationMs = minutes * MINUTE_MS;
  const random = new Random(String(seed));
  const members: Member[] = [];
  const faults = new Faults(members, random.fork('faults'), signal, (error) => ended.abort(error));
  const load = new Load(members, random.fork('load'));
  const diskFaults = new DiskFaults({ members, faults, load, folder, random: random.fork('disks'), signal });

  async function startMembers(): Promise<void> {
    let invite: string | undefined;
    for (const name of NAMES) {
      const peers = members.flatMap(({ addresses }) => addresses);
      const crashed = (message: string): void => ended.abort(new Error(message));
      const member = new Member({ name, home: join(folder, name), invite, peers, crashed });
      members.push(member);
      const client = await member.start(signal);
      invite ??= (await client.getInvite()).invite;
      await client.waitForPeers(members.length - 1, { signal });
    }
  }

  async function strikeAndJudge(): Promise<string[]> {
    await startMembers();
    void load.run(signal);
    const striking = faults.strikeFor(durationMs).then(() => {
      load.isGrowing = false;
    });
    await Promise.all([striking, diskFaults.strikeFor(durationMs)]);
    await faults.healed();
    signal.throwIfAborted();
    console.log(`Faults: ${faults.kills} kills, ${faults.freezes} freezes`);
    console.log(`Restores and damage: ${tally(diskFaults.done)}`);

    const witnesses = members.flatMap(({ name, client }) => (client ? { name, client } : []));
    const healedAt = performance.now();
    await Promise.all(witnesses.map((witness) => giveUpGaps(witness, signal)));
    const violations = await settle(witnesses, SETTLE_MS, signal);
    console.log(`Waited ${Math.round((performance.now() - healedAt) / 1_000)} s for work to finish and nodes to agree`);
    for (const witness of witnesses) violations.push(...(await violationsOn(witness, load, diskFaults.held)));
    violations.push(...diskFaults.violations());
    console.log(
      `Repairs: ${diskFaults.repairs}; damaged tables that LevelDB had compacted first: ${diskFaults.compacted}`,
    );
    console.log(`Held by other members at those faults: ${diskFaults.held.summary}`);
    console.log(`Excused, as only the victim held them: ${diskFaults.excused} calls`);
    if (witnesses[0]) await printTotals(witnesses[0].client, load);

    // A run in which too little happened shows nothing, and must not pass.
    if (faults.kills < Math.floor(minutes * MIN_KILLS_PER_MINUTE)) violations.push('There were too few kills.');
    if (diskFaults.done.length < Math.floor(minutes * MIN_DISK_FAULTS_PER_MINUTE))
      violations.push('There were too few restores and damaged stores.');
    if (!load.acknowledgements.calls.some(({ call }) => call === 'submitStep'))
      violations.push('No result was acknowledged.');
    return [...load.violations, ...violations];
  }

  const killAll = () => Promise.all(members.map((member) => member.kill()));
  // A frozen daemon cannot notice that its stdin has closed.
  process.once('exit', killAll);
  const overdue = setTimeout(() => ended.abort(new Error('The run is out of time.')), 1.5 * durationMs + OVERTIME_MS);
  const run = strikeAndJudge();
  try {
    return await Promise.race([run, once(signal, 'abort').then(() => Promise.reject(signal.reason))]);
  } finally {
    clearTimeout(overdue);
    ended.abort();
    await killAll();
    // Again, for any daemon that was starting.
    await Promise.allSettled([run, faults.healed()]);
    await killAll();
    process.off('exit', killAll);
  }
}
