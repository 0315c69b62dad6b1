/** What a running mesh can be told to do. */
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { shellWord } from '../../src/api/command-line.js';
import type { LocalMesh } from '../../src/cli/mesh/local-mesh.js';
import { SocietyError } from '../../src/errors.js';
import { USER_CWD } from '../support/script.js';

export const ORDERS = 'list, stop NAME, kill NAME, restart NAME or quit';

const BIN = fileURLToPath(new URL('../../bin/society-node.js', import.meta.url));

export function describe({ agents }: LocalMesh): string {
  const entries = agents.map(({ name, pid, did, addresses, home }) => [
    `${name}  pid ${pid}  ${did}`,
    `  dial  ${addresses[0]}`,
    `  talk  node ${shellWord(relative(USER_CWD, BIN))} --home ${shellWord(home)} status`,
  ]);
  return entries.flat().join('\n') || 'No agent is running.';
}

/** Carries out one line, and says what it did. */
export async function obey(mesh: LocalMesh, line: string, quit: () => void): Promise<string> {
  const [verb, given, ...rest] = line.trim().split(/\s+/);
  const name = given?.replace(/^\d+$/, 'agent-$&');
  if (name === undefined) {
    if (verb === 'list') return describe(mesh);
    if (verb === 'quit') {
      quit();
      return 'Stopping every agent.';
    }
  } else if (rest.length === 0) {
    if (verb === 'restart') return `${name} is running, with pid ${(await mesh.restart(name)).pid}.`;
    if (verb === 'stop' || verb === 'kill') {
      await mesh.stop(name, verb === 'kill' ? 'SIGKILL' : 'SIGTERM');
      return `${name} has stopped.`;
    }
  }
  throw new SocietyError('invalid_input', `"${line.trim()}" is no order. Use ${ORDERS}.`);
}
