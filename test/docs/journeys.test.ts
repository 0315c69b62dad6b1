/** Getting started, typed into a real shell block by block, with what it shows compared to what is printed. */
import { exec, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connect } from '../../src/api/connect.js';
import type { SocietyClient } from '../../src/operations/client.js';
import { BIN, PATIENTLY, SANDBOX_IF_ANY, tempFolder } from '../support/daemon.js';
import { JOURNEYS, linesOf, ROOT, SAMPLES } from './pages.js';

const APPROVAL_ID = /approval_[0-9a-f]+/;

const folder = tempFolder();
const bin = join(folder, 'node_modules/.bin');
mkdirSync(bin, { recursive: true });
symlinkSync(ROOT, join(folder, 'node_modules/society-node'));
symlinkSync(BIN, join(bin, 'society-node'));
const shell = { cwd: folder, env: { ...process.env, PATH: bin + delimiter + process.env.PATH, SOCIETY_HOME: 'home' } };

const journeys = SAMPLES.filter(({ page, place }) => page === JOURNEYS && !place.endsWith('#install'));
for (const { file, text } of journeys) if (file) writeFileSync(join(folder, file), `${text}\n`);

async function asBen<Result>(task: (client: SocietyClient) => Promise<Result>): Promise<Result> {
  const client = await connect({ home: join(folder, 'ben') });
  return task(client).finally(() => client.close());
}

/** What has happened by the time that a person has typed the next command. */
const MEANWHILE: Record<string, (client: SocietyClient) => Promise<unknown>> = {
  'mission create': (ben) => ben.waitForPeers(1),
  approvals: (ben) => vi.waitUntil(async () => (await ben.listApprovals()).length, PATIENTLY),
  'mission show': (ben) => vi.waitUntil(async () => (await ben.listMissions())[0]?.endedAt, PATIENTLY),
};

async function startInAnotherTerminal(line: string): Promise<void> {
  const daemon = spawn('sh', ['-c', `exec ${line} ${SANDBOX_IF_ANY}`], {
    ...shell,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const closed = once(daemon, 'close');
  onTestFinished(async () => {
    daemon.kill('SIGINT');
    expect(await closed).toEqual([0, null]);
  });
  let log = '';
  daemon.stderr.on('data', (chunk) => {
    log += chunk;
  });
  await expect.poll(() => log, PATIENTLY).toContain('Ready.');
}

/** Resolves to all that it prints, and rejects unless it exits with 0. */
async function type(line: string): Promise<string> {
  const [, wait] = Object.entries(MEANWHILE).find(([command]) => line.startsWith(`society-node ${command} `)) ?? [];
  if (wait) await asBen(wait);
  const running = promisify(exec)(`{ ${line}; } 2>&1`, shell);
  onTestFinished(() => void running.child.kill());
  return (await running.catch(({ stdout }) => Promise.reject(new Error(`${line}\n${stdout}`)))).stdout;
}

/** IDs, numbers and the padding of columns vary, and `…` stands for anything. */
function patternOf(shown: string): RegExp {
  // Which lines of progress appear depends on how far the chain has come when the command starts to follow it.
  const certain = shown.split('\n').filter((line) => !/^[●◐✓]/.test(line));
  const lines = certain.map((line) =>
    line
      .replace(/[.*+?^${}()|[\]\\]/g, '\\$&')
      .replace(/(?<=_)[0-9a-f]{8}|\d+/g, '[0-9a-f]+')
      .replace(/ +/g, ' +')
      .replaceAll('…', '.*'),
  );
  return new RegExp(`^${lines.join('$[^]*?^')}$`, 'm');
}

test.each([...new Set(journeys.map(({ place }) => place))])('%s works as it is written', async (journey) => {
  let printed = '';
  for (const { lang, text } of journeys.filter(({ place, file }) => place === journey && !file)) {
    if (lang !== 'sh') {
      expect(printed).toMatch(patternOf(text));
      continue;
    }
    // The reader copies the ID from what the last command printed.
    const lines = linesOf(text.replace(APPROVAL_ID, (shown) => APPROVAL_ID.exec(printed)?.[0] ?? shown));
    printed = '';
    if (lines.every((line) => line.startsWith('society-node start ')))
      await Promise.all(lines.map(startInAnotherTerminal));
    else for (const line of lines) printed += await type(line);
  }
});
