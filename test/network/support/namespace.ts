/** Linux network namespaces. Each is made with no link to the machine's own network, and is never given one. */
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';

/** Carries the start of every name from the runner to the tests, so that it can remove what they leave. */
export const RUN_VARIABLE = 'SOCIETY_NETWORK_RUN';

export const uniqueName = (start: string): string => `${start}-${randomBytes(4).toString('hex')}`;

const ip = (args: string[], input?: string): string =>
  execFileSync('ip', args, { input, encoding: 'utf8', stdio: 'pipe' });

const firstWords = (text: string): string[] => text.match(/^\S+/gm) ?? [];

export class Namespace {
  private constructor(readonly name: string) {}

  static create(name: string): Namespace {
    ip(['netns', 'add', name]);
    return new Namespace(name);
  }

  static startingWith(start: string): Namespace[] {
    const names = firstWords(ip(['netns', 'list']));
    return names.filter((name) => name.startsWith(start)).map((name) => new Namespace(name));
  }

  /** The arguments with which `ip` becomes that command, inside this namespace. */
  entering(command: string[]): string[] {
    return ['netns', 'exec', this.name, ...command];
  }

  run(command: string[], input?: string): string {
    return ip(this.entering(command), input);
  }

  ip(...lines: string[]): void {
    ip(['-netns', this.name, '-batch', '-'], lines.join('\n'));
  }

  nft(rules: string): void {
    this.run(['nft', '--file', '-'], rules);
  }

  /** Also ends its processes, which would keep it alive without a name. */
  remove(): void {
    for (const pid of firstWords(ip(['netns', 'pids', this.name]))) {
      try {
        process.kill(Number(pid), 'SIGKILL');
      } catch {
        // It ended with its parent.
      }
    }
    ip(['netns', 'delete', this.name]);
  }
}
