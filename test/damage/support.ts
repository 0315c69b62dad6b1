import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { createNode, type NodeOptions, type SocietyClient } from '../../src/index.js';
import { task } from '../support/sim.js';

export const MEMO = 'PAY 100';

export async function start(options: NodeOptions) {
  const node = await createNode(options);
  const notices: { level: string; message: string }[] = [];
  node.on('notice', (notice) => notices.push(notice));
  onTestFinished(() => node.close());
  return Object.assign(node, { notices });
}

/** Chains of one step, each done by the node itself. */
export async function finishChains(node: SocietyClient, memos: string[]): Promise<string[]> {
  const ids: string[] = [];
  for (const memo of memos) {
    const { chain_id } = await node.summon({ goal: 'A test', steps: [task('pay')] });
    await node.claimStep('pay', { chain_id });
    await node.submitStep('pay', { chain_id, memo });
    ids.push(chain_id);
  }
  return ids;
}

export const memoOf = async (node: SocietyClient, id: string) => (await node.waitForChain(id)).steps[0]?.result?.memo;

export const storeOf = (home: string) => join(home, 'store');

export function filesIn(folder: string): Record<string, string> {
  return Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'base64')]));
}

export const damagedStoresIn = (home: string) =>
  readdirSync(home)
    .filter((name) => name.startsWith('store.'))
    .map((name) => join(home, name));

export function largest(folder: string, ending: string): string {
  const paths = readdirSync(folder).flatMap((name) => (name.endsWith(ending) ? join(folder, name) : []));
  return paths.sort((a, b) => statSync(b).size - statSync(a).size)[0] as string;
}

export function flipBit(path: string, at: number, bit = 3): void {
  const bytes = readFileSync(path);
  bytes[at] ^= 1 << bit;
  writeFileSync(path, bytes, { flag: 'r+' });
}

/** Turns every "PAY 100" that compression has left readable into "PAY 900". */
export function forgeMemo(path: string): void {
  const bytes = readFileSync(path);
  expect(bytes.includes(MEMO)).toBe(true);
  for (let at = bytes.indexOf(MEMO); at >= 0; at = bytes.indexOf(MEMO, at + 1)) flipBit(path, at + 4);
}
