/** Writes this version's folder of fixtures. `docs/compatibility.md` says when. */
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { cp, readdir, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { packageVersion } from '../../src/api/version.js';
import { SocietyError } from '../../src/errors.js';
import { createNode, Mission } from '../../src/index.js';
import { openLevelDisk } from '../../src/state/level-disk.js';
import { inTemporaryFolder, runMain } from '../support/script.js';
import { answersOf } from './release-answers.js';
import { writeHome } from './release-home.js';
import { vectors } from './release-vectors.js';
import { voters } from './release-voters.js';
import { documentedNames } from './surface/documented.js';
import { presentSurface, RELEASED_NAMES, RELEASED_SURFACE } from './surface/present.js';
import { textOf } from './surface/surface.js';

const BIN = fileURLToPath(new URL('../../bin/society-node.js', import.meta.url));
const RELEASES = fileURLToPath(new URL('../../test/compatibility/releases', import.meta.url));

/** These files are specific to this machine or process, or would hide the home from git. */
const NOT_KEPT = new Set(['LOG', 'LOG.old', 'LOCK', 'ports', 'api.json', '.gitignore']);
const PLAN = `goal: Label the jars
steps:
  - { step_id: print, description: Print the labels. }
  - { step_id: stick, description: Stick them on., depends_on: [print], max_retries: 0 }
`;

const json = (value: unknown): string => `${JSON.stringify(value, undefined, 1)}\n`;

async function writeSavedMission(path: string): Promise<void> {
  const mission = new Mission({
    goal: 'Harvest the honey',
    steps: [
      { step_id: 'uncap', description: 'Uncap the combs.' },
      { step_id: 'spin', description: 'Spin them.', max_retries: 0 },
      { step_id: 'bottle', description: 'Bottle it.' },
    ],
    session: { combs: 8 },
    executor: ({ step_id }) => (step_id === 'spin' ? { status: 'failed', memo: 'The spinner jammed.' } : 'Uncapped.'),
  });
  await (await mission.run()).save(path);
}

/** Its second step fails. It runs in the root, since a run is resumed only in the same folder. */
async function writeKeptRun(folder: string): Promise<void> {
  const plan = join(folder, 'plan.yaml');
  await writeFile(plan, PLAN);
  const exec = 'grep -q "Stick them on" && exit 1; echo Printed.';
  const args = [BIN, 'run', plan, `--home=${join(folder, 'home')}`, '--agents=1', '--cwd=/', `--exec=${exec}`];
  const { stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  if (!stderr.includes('--resume')) throw new SocietyError('internal', `The run left nothing to resume. ${stderr}`);
}

async function writeAll(folder: string, scratch: string): Promise<void> {
  const home = join(folder, 'home');
  const ids = await writeHome(home, scratch);
  const client = await createNode({ home, listen: [] });
  try {
    await writeFile(join(folder, 'ids.json'), json(ids));
    await writeFile(join(folder, 'answers.json'), json(await answersOf(client, ids)));
    await writeFile(join(folder, 'invite.txt'), `${(await client.getInvite('team')).invite}\n`);
    await writeFile(join(folder, 'chain-export.json'), (await client.exportLog(ids.finished)).text);
    await writeFile(join(folder, 'mission-export.json'), (await client.exportLog(ids.gated)).text);
  } finally {
    await client.close();
  }
  await writeFile(join(folder, 'vectors.json'), json(vectors()));
  await writeFile(join(folder, 'voters.json'), json(await voters()));
  await writeSavedMission(join(folder, 'saved-mission.json'));
  await writeKeptRun(folder);
}

/** Read through LevelDB, since its tables are compressed. */
async function refuseTraces(folder: string, scratch: string): Promise<void> {
  const paths = await readdir(folder, { recursive: true });
  for (const store of paths.filter((path) => basename(path) === 'store')) {
    const copy = join(scratch, 'scanned');
    await cp(join(folder, store), copy, { recursive: true });
    const disk = await openLevelDisk(copy);
    const entries = await disk.scan('').finally(() => disk.close());
    await rm(copy, { recursive: true });
    for (const [key, value] of entries) {
      const trace = [scratch, '/tcp/'].find((text) => Buffer.from(value).includes(text));
      if (trace) throw new SocietyError('internal', `${store} holds "${trace}" under ${key}. A fixture must not.`);
    }
  }
}

await runMain(async () => {
  const target = join(RELEASES, packageVersion());
  if (existsSync(target)) {
    const remedy = 'If that version is released, raise the one in package.json. If not, delete the folder.';
    throw new SocietyError('invalid_input', `${target} exists. ${remedy}`);
  }
  await inTemporaryFolder(async (scratch) => {
    const folder = join(scratch, 'release');
    await writeAll(folder, scratch);
    await refuseTraces(folder, scratch);
    await cp(folder, target, { recursive: true, filter: (path) => !NOT_KEPT.has(basename(path)) });
  });
  await writeFile(RELEASED_SURFACE, textOf(await presentSurface()));
  await writeFile(RELEASED_NAMES, `${[...documentedNames()].sort().join(' ')}\n`);
  console.log(`Wrote ${target}.`);
});
