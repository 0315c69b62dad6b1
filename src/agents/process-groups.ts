/** Sees to it that no command outlasts its step, or this process. */
import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';

/** From SIGTERM to SIGKILL. */
export const GRACE_SECONDS = 2;

/**
 * After `kill -9` nothing in this process can end its commands, so a shell stands by. Each line that it reads lists
 * the groups that are running, and its input ends when this process does.
 */
const REAPER_SCRIPT = `
while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
for group in $groups; do kill -s TERM -- "-$group"; done
sleep ${GRACE_SECONDS}
for group in $groups; do kill -s KILL -- "-$group"; done
`;

const running = new Set<number>();
let reaper: Socket | undefined;

/** Starts the reaper if there is none. Call it before a command starts, which may kill this process at once. */
export function ensureReaper(): void {
  if (reaper) return;
  const child = spawn('/bin/sh', ['-c', REAPER_SCRIPT], { detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
  const forget = (): void => {
    reaper = undefined;
  };
  child.on('error', forget).on('exit', forget).unref();
  // There is no pipe if the process is out of file descriptors.
  reaper = (child.stdin as Socket | undefined)?.on('error', () => {}).unref();
}

function tellReaper(): void {
  reaper?.write(`${[...running].join(' ')}\n`);
}

export interface ProcessGroup {
  /** Asks every member to end. */
  terminate(): void;
  /** Ends whatever is left, and forgets the group. */
  kill(): void;
}

/** `leader` must have been spawned `detached`, which gives it a group of its own. */
export function adoptGroup(leader: number): ProcessGroup {
  running.add(leader);
  tellReaper();
  function send(signal: NodeJS.Signals): void {
    try {
      if (running.has(leader)) process.kill(-leader, signal);
    } catch {
      // The group is empty already.
    }
  }
  return {
    terminate: () => send('SIGTERM'),
    kill() {
      send('SIGKILL');
      if (running.delete(leader)) tellReaper();
    },
  };
}
