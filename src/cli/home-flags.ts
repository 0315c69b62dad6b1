/** How a home's daemon runs its node, for an `mcp` process that runs the node while the daemon is stopped. */
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import writeFileAtomic from 'write-file-atomic';
import type { NodeFlags } from '../api/node-flags.js';
import { configFileIn, readConfig } from './config-file.js';
import { roomsOf } from './node-flags.js';
import { addStartFlags, type StartFlags } from './start-flags.js';

/** A config file with one key, `trust`. */
const TRUST_FILE = 'trust.json';

/** Pass nothing if the trust came from the home's own config file, which may be edited while the daemon is stopped. */
export function recordTrust(home: string, trust: string[] | undefined): void {
  const path = join(home, TRUST_FILE);
  if (trust) writeFileAtomic.sync(path, `${JSON.stringify({ trust })}\n`, { mode: 0o600 });
  else rmSync(path, { force: true });
}

export async function homeFlagsOf(home: string): Promise<NodeFlags> {
  const start = addStartFlags(new Command('start'));
  const read = async (path?: string): Promise<StartFlags> => (path && existsSync(path) ? readConfig(start, path) : {});
  const config = configFileIn(home);
  const flags = { ...(await read(config)), ...(await read(join(home, TRUST_FILE))) };
  return { ...flags, room: await roomsOf(flags, `${config}: room`, 'MCP') };
}
