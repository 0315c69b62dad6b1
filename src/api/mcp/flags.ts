/** The flags of `mcp` that configure a node, and how they are checked when that node is already running. */
import { isDeepStrictEqual } from 'node:util';
import { SocietyError } from '../../errors.js';
import type { NodeStatus } from '../../operations/status.js';
import type { McpFlags } from '../home-files.js';
import type { NodeFlags } from '../node-flags.js';

/** The flags that no operation can change, in a comparable form, keyed by their names on the command line. */
export function fixedFlagsOf({ room: _joinable, ...flags }: NodeFlags): McpFlags {
  const given = Object.entries(flags).filter(([, value]) => value !== undefined && value !== false);
  return Object.fromEntries(
    given.map(([flag, value]) => [
      flag.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`),
      [...new Set([value].flat().map(String))].sort(),
    ]),
  );
}

/**
 * The status shows few flags. The others, such as peers and trust, match only if the node's process was given the same.
 */
function showsInStatus(flag: string, value: string, { name, capabilities, addresses }: NodeStatus): boolean {
  if (flag === 'listen') return addresses.some((address) => `${address}/`.startsWith(`${value}/`));
  return (flag === 'name' && value === name) || (flag === 'capability' && capabilities.includes(value));
}

/** A flag that the running node already satisfies is no conflict, so one configuration serves any number of windows. */
export function requireFlagsHold(flags: NodeFlags, home: string, status: NodeStatus, running: McpFlags = {}): void {
  const unmet = Object.entries(fixedFlagsOf(flags))
    .filter(([flag, values]) => !isDeepStrictEqual(values, running[flag]))
    .filter(([flag, values]) => !values.every((value) => showsInStatus(flag, value, status)))
    .map(([flag]) => `--${flag}`);
  if (unmet.length === 0) return;
  throw new SocietyError(
    'invalid_input',
    `The node "${status.name}" is already running in ${home}, and ${unmet.join(', ')} cannot be applied to it. ` +
      'Give that to the command that starts the node instead, or use another --home for another identity.',
  );
}
