/** `--a2a URL` and `--a2a-files ORIGIN`, which `start` and `run` share. */
import { type Command, Option } from 'commander';
import type { RemoteAgentChoice } from '../a2a/client/start.js';
import { SocietyError } from '../errors.js';
import { type CommandFlags, hasCommand } from './command-flags.js';
import { commaSeparated } from './flags.js';

export interface RemoteAgentFlags {
  a2a?: string;
  a2aFiles?: string[];
}

export function addRemoteAgentFlags(command: Command): Command {
  const about = 'do steps with this remote A2A agent; its token, if any, goes in SOCIETY_A2A_TOKEN';
  return command
    .addOption(new Option('--a2a <url>', about).conflicts(['agent', 'acp', 'exec', 'model']))
    .option(
      '--a2a-files <origin>',
      "one more origin from which to fetch that agent's files; repeatable",
      commaSeparated,
    );
}

function refuse(message: string): never {
  throw new SocietyError('invalid_input', message);
}

/** Checked here and not by the flags' parsers, because Commander quotes a refused value, which may hold a secret. */
function urlOf(flag: string, given: string): URL {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    refuse(`${flag} takes a URL that starts with https:// or http://, such as https://agent.example.org.`);
  if (url.username || url.password || url.search)
    refuse(`${flag}: the URL must have no user name, password or query. Put a token in SOCIETY_A2A_TOKEN.`);
  return url;
}

function originOf(given: string): string {
  const { origin, pathname } = urlOf('--a2a-files', given);
  if (pathname !== '/') refuse(`--a2a-files allows a whole origin, and takes no path. Give ${origin}.`);
  return origin;
}

export function remoteAgentOf(
  flags: RemoteAgentFlags & CommandFlags & { cwd?: string },
): RemoteAgentChoice | undefined {
  const { a2a, a2aFiles = [], cwd } = flags;
  if (a2a === undefined)
    return a2aFiles.length > 0 ? refuse('--a2a-files applies to --a2a, which was not given.') : undefined;
  if (cwd !== undefined && !hasCommand(flags))
    refuse('--cwd is where a local program runs. An A2A agent sees no folder.');
  return { url: urlOf('--a2a', a2a), fileOrigins: a2aFiles.map(originOf) };
}

/** The same flags again, for a daemon that another command starts. */
export function remoteAgentArgs(flags: Parameters<typeof remoteAgentOf>[0]): string[] {
  const choice = remoteAgentOf(flags);
  return choice ? [`--a2a=${choice.url}`, ...choice.fileOrigins.map((origin) => `--a2a-files=${origin}`)] : [];
}
