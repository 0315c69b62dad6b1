/** The flags that offer the room as an A2A agent. */
import { isIP } from 'node:net';
import { type Command, InvalidArgumentError } from 'commander';
import type { ServePlan } from '../a2a/server/serve.js';
import { SocietyError } from '../errors.js';
import { absolutePath, repeated, wholeNumber } from './flags.js';

export interface ServeFlags {
  serveA2a?: number;
  servePlan?: string[];
  serveTemplate?: string[];
  serveHost?: string;
  serveUrl?: string;
}

function address(value: string): string {
  if (isIP(value) === 0) throw new InvalidArgumentError('Give an IP address of this machine, or 0.0.0.0 for all.');
  return value;
}

function publicUrl(value: string): string {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  if (url && /^https?:$/.test(url.protocol) && url.href === url.origin + url.pathname) return url.href;
  throw new InvalidArgumentError('Give a URL with no query or password, such as https://agents.example.org/room.');
}

export function addServeFlags(command: Command): Command {
  return command
    .optionsGroup('A2A server options:')
    .option(
      '--serve-a2a <port>',
      'offer the room as an A2A agent on this port; 0 is any free one',
      wholeNumber(0, 65_535),
    )
    .option('--serve-plan <file>', 'a plan that callers may start (repeatable)', (path, earlier?: string[]) =>
      repeated(absolutePath(path), earlier),
    )
    .option(
      '--serve-template <name>',
      'a template that they may start (repeatable; with neither: simple_task)',
      repeated,
    )
    .option('--serve-host <address>', 'the address to listen on (default: 127.0.0.1)', address)
    .option('--serve-url <url>', 'the URL that callers use, if a proxy is in between', publicUrl);
}

/** Reads and checks the plans, before the node starts. */
export async function servePlanOf(flags: ServeFlags): Promise<ServePlan | undefined> {
  const { serveA2a: port, servePlan: plan, serveTemplate: template, serveHost: host, serveUrl: url } = flags;
  if (port === undefined) {
    const [stray] = Object.entries({ plan, template, host, url }).find(([, value]) => value !== undefined) ?? [];
    if (stray) throw new SocietyError('invalid_input', `--serve-${stray} applies to --serve-a2a, which was not given.`);
    return undefined;
  }
  const { loadSkills } = await import('../a2a/server/skills.js');
  return { port, host, url, skills: await loadSkills(plan ?? [], template ?? []) };
}
