/** Ensures that no process started by a command outlives that command, or this process. */

/** From SIGTERM to SIGKILL. */
export const GRACE_SECONDS = 2;

/**
 * After `kill -9` nothing in this process can end its commands, so each has a shell that stands by, outside the sandbox.
 * That shell reads the names of signals from descriptor 3 and sends them. Its input ends when this process does.
 *
 * `timeout` moves its child to a new process group and `setsid` to a new session, so the signals also go to every group
 * in the command's session, and to every group in which some process has inherited the variable `$mark`. The command's
 * own group comes last, because this shell is in it.
 *
 * The shell leaves the working folder and prefers the system's programs, so that it runs none that the command wrote.
 */
const SCRIPT = String.raw`
mark=$1; shift
list_groups() {
  if [ -r /proc/self/stat ]; then
    {
      grep -hE "\) . [0-9]+ [0-9]+ $$ " /proc/[0-9]*/stat
      [ -n "$mark" ] && for file in $(grep -lzxF -e "$mark" /proc/[0-9]*/environ); do cat "$(dirname "$file")/stat"; done
    } | sed -nE 's/.*\) . [0-9]+ ([0-9]+) .*/\1/p'
  elif [ -n "$mark" ]; then
    ps -AEww -o pgid=,command= | grep -F -e "$mark" | awk '{ print $1 }'
  fi
}
send() {
  for group in $(list_groups | sort -u); do [ "$group" -gt 1 ] && [ "$group" != $$ ] && kill -s "$1" -- "-$group"; done
  kill -s "$1" 0
}
(
  trap '' HUP INT TERM
  cd /; PATH=/usr/bin:/bin:$PATH
  { while read -r name <&3; do send "$name"; done; send TERM; sleep ${GRACE_SECONDS}; send KILL; } &
) </dev/null >/dev/null 2>&1
[ -z "$mark" ] || export "$mark"
exec "$@" 3<&-
`;

/** The arguments with which `/bin/sh` runs `argv`. `mark` is a `NAME=VALUE` to export that no other command has. */
export function supervised(argv: readonly string[], mark = ''): string[] {
  return ['-c', SCRIPT, 'society-node', mark, ...argv];
}
