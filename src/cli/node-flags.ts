/** Declares the flags with which `start` and `mcp` configure a node. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { withHomeFolder } from '../api/home-files.js';
import type { NodeFlags } from '../api/node-flags.js';
import { SocietyError } from '../errors.js';
import { didSchema } from '../identity/did.js';
import { BOUNDS, formatBytes, MIN_LEASE_MS, MIN_RETENTION_MS } from '../protocol/limits.js';
import { age, byteCount, durationMs, repeated, wholeNumber } from './flags.js';
import { checkedRoom, readRoomFile } from './invite-source.js';

export interface GivenNodeFlags extends NodeFlags {
  roomFile?: string[];
}

const ROOM_VARIABLE = 'SOCIETY_ROOM';

function trusted(value: string, earlier: string[] = []): string[] {
  const all = [...earlier, value];
  if (all.every((one) => one === 'anyone') || all.every((one) => didSchema.safeParse(one).success)) return all;
  throw new InvalidArgumentError('Give either DIDs such as did:society:z6Mk…, or the word "anyone".');
}

function atLeast(leastMs: number, parse: (value: string) => number): (value: string) => number {
  return (value) => {
    const ms = parse(value);
    if (ms >= leastMs) return ms;
    throw new InvalidArgumentError(`Give at least ${leastMs % 1_000 === 0 ? `${leastMs / 1_000}s` : `${leastMs}ms`}.`);
  };
}

export function addNodeFlags(command: Command): Command {
  const count = wholeNumber(1, Number.MAX_SAFE_INTEGER);
  return command
    .optionsGroup('Node options:')
    .option('--name <name>', 'what other agents see this one as')
    .addOption(
      new Option('--room <room>', "an invite or an open room's name; repeatable, and the first is the default room")
        .env(ROOM_VARIABLE)
        .argParser(repeated),
    )
    .option('--room-file <file>', 'a file that holds an invite, which keeps it out of ps; repeatable', repeated)
    .option('--capability <name>', 'something this agent can do; repeatable', repeated)
    .option('--trust <did>', 'an agent to work with, or "anyone"; repeatable (default: every member)', trusted)
    .option('--max-steps-per-day <n>', 'the most steps to take in a day, whoever leads them', count)
    .option(
      '--lease <time>',
      'how long a silent agent keeps a step of a chain led here (default: 15s)',
      atLeast(MIN_LEASE_MS, durationMs),
    )
    .option(
      '--max-stored-bytes-per-leader <size>',
      `how much to keep for one other leader in a room (default: ${formatBytes(BOUNDS.storedBytesPerLeader)})`,
      byteCount,
    )
    .option(
      '--max-unfinished-docs-per-leader <n>',
      `how many of its unfinished chains and missions to keep (default: ${BOUNDS.unfinishedDocsPerLeader})`,
      count,
    )
    .option(
      '--retention <time>',
      'prune whatever has been over for this long, such as 30d (default: keep all)',
      atLeast(MIN_RETENTION_MS, age),
    )
    .optionsGroup('Network options:')
    .option(
      '--listen <multiaddr>',
      'where peers can dial; repeatable (default: a free port on 127.0.0.1, or on every interface with --lan)',
      repeated,
    )
    .option('--announce <multiaddr>', 'an address to give out as well, such as a forwarded port; repeatable', repeated)
    .option('--peer <multiaddr>', 'a peer to stay connected to; repeatable', repeated)
    .option(
      '--relay <ticket>',
      'the ticket of a relay through which to be reached from behind NAT; repeatable',
      repeated,
    )
    .option('--bootstrap <multiaddr>', "a peer through whose DHT to find a room's members; repeatable", repeated)
    .option('--lan', 'find nodes on the local network, and be found by them, through mDNS');
}

export function roomSourceOf(command: Command): string {
  return command.getOptionValueSource('room') === 'env' ? ROOM_VARIABLE : '--room';
}

/**
 * Returns the rooms in `room`, which came from `source`, then those in files. `stdinReader` names what else needs
 * stdin.
 */
export async function roomsOf(
  { room = [], roomFile = [] }: GivenNodeFlags,
  source: string,
  stdinReader?: string,
): Promise<string[] | undefined> {
  if (stdinReader && roomFile.includes('-')) {
    throw new SocietyError('invalid_input', `--room-file cannot read stdin, which ${stdinReader} needs. Name a file.`);
  }
  const isOverruled = source === ROOM_VARIABLE && roomFile.length > 0;
  const rooms = isOverruled ? [] : room.map((one) => checkedRoom(one, source));
  for (const path of roomFile) rooms.push(await readRoomFile(withHomeFolder(path)));
  return rooms.length > 0 ? rooms : undefined;
}
