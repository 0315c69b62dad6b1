/** `npm run survey [folder]`: three daemons survey a folder, check one another's findings, and merge them in a report. */
import { opendirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Command } from 'commander';
import { build } from 'esbuild';
import { inTemporaryFolder, runMain, USER_CWD } from '../../scripts/support/script.js';
import { shellWord } from '../../src/api/command-line.js';
import { commandArgs } from '../../src/cli/containment-flags.js';
import { LocalMesh } from '../../src/cli/mesh/local-mesh.js';
import { followChain } from '../../src/cli/progress/follow.js';
import { tell } from '../../src/cli/terminal/streams.js';
import { SocietyError } from '../../src/errors.js';
import { REPORT_STEP, STEPS } from './plan.js';

const REPOSITORY = fileURLToPath(new URL('../..', import.meta.url));
const AGENT = fileURLToPath(new URL('./agent.ts', import.meta.url));
const FAULTS: Record<string, string> = { ENOENT: 'does not exist', ENOTDIR: 'is not a folder' };

function checkFolder(root: string): void {
  try {
    opendirSync(root).closeSync();
  } catch (error) {
    const fault = FAULTS[(error as NodeJS.ErrnoException).code ?? ''] ?? 'cannot be read';
    throw new SocietyError('invalid_input', `${root} ${fault}. Name a folder to survey: npm run survey -- FOLDER`);
  }
}

/** Compiled once, because loading TypeScript anew for each step would take longer than the step. */
async function agentCommand(scratch: string, root: string): Promise<string> {
  const outfile = join(scratch, 'agent.mjs');
  await build({ entryPoints: [AGENT], outfile, bundle: true, platform: 'node', format: 'esm' });
  return [process.execPath, outfile, root].map(shellWord).join(' ');
}

async function survey(mesh: LocalMesh, root: string, signal: AbortSignal): Promise<string> {
  signal.throwIfAborted();
  for (const { name, pid, did } of mesh.agents) tell(`${name}  pid ${pid}  ${did}`);
  const leader = mesh.agent('ada').client;
  const { chain_id } = await leader.summon({ goal: `Survey the health of ${root}`, steps: STEPS });
  const chain = await followChain(leader, chain_id, { signal });
  if (chain.status !== 'completed') throw new Error(`The survey ended as ${chain.status}. ${chain.reason}`);

  // The report and the check come from another daemon's copy, so neither rests on the leader's word.
  const witness = mesh.agent('cyd').client;
  const { steps } = await witness.waitForChain(chain_id, { signal });
  const { ok, problems } = await witness.verify(chain_id);
  if (!ok) throw new Error(`The history does not verify: ${problems.join(' ')}`);
  tell(`cyd verified the signed history of all ${steps.length} steps.`);
  return steps.find(({ step_id }) => step_id === REPORT_STEP)?.result?.memo ?? '';
}

const [named] = new Command('npm run survey --')
  .description('Three daemons survey the health of a folder, and print a report in Markdown.')
  .argument('[folder]', 'default: this repository')
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse().args;

await runMain(async (interrupted) => {
  const root = resolve(USER_CWD, named ?? REPOSITORY);
  checkFolder(root);
  tell(`Starting three daemons to survey ${root}`);
  const report = await inTemporaryFolder(async (homes) => {
    const command = await agentCommand(homes, root);
    const args = commandArgs({ exec: command });
    const agent = (name: string) => ({ name, args });
    const mesh = await LocalMesh.start(homes, [agent('ada'), agent('ben'), agent('cyd')]);
    try {
      return await survey(mesh, root, AbortSignal.any([interrupted, mesh.crashed]));
    } finally {
      await mesh.close();
    }
  });
  console.log(`\n${report}`);
});
