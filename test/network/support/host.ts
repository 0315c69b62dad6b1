/** A machine with one interface, on which tests run programs. */
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { onTestFailed } from 'vitest';
import { type Finished, type RunningCommand, tempFolder } from '../../support/daemon.js';
import type { Namespace } from './namespace.js';

export const HOST_INTERFACE = 'eth0';

export interface Program extends RunningCommand {
  /** Rejects if the program ends without printing one. */
  firstLine(): Promise<string>;
}

export class Host {
  readonly home = tempFolder();

  constructor(
    readonly name: string,
    readonly namespace: Namespace,
    public ip: string,
  ) {}

  /** Runs Node.js here, until the test ends at the latest. */
  node(args: string[]): Program {
    const child = spawn('ip', this.namespace.entering([process.execPath, ...args]), {
      env: { ...process.env, SOCIETY_HOME: this.home },
    });
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const) {
      child[name].setEncoding('utf8').on('data', (chunk: string) => {
        output[name] += chunk;
      });
    }
    const finished = new Promise<Finished>((resolve) => child.once('close', (code) => resolve({ code, ...output })));
    onTestFailed(() => {
      if (output.stderr) console.error(`${this.name}: ${args.slice(1, 3).join(' ')}\n${output.stderr}`);
    });
    const firstLine = () =>
      new Promise<string>((resolve, reject) => {
        createInterface(child.stdout).once('line', resolve);
        void finished.then(({ code, stderr }) => reject(new Error(`It ended with ${code} on ${this.name}. ${stderr}`)));
      });
    return { child, output, finished, firstLine };
  }

  /** Runs one of `test/network/programs`. */
  program(name: string, ...args: string[]): Program {
    return this.node(['--import', 'tsx', fileURLToPath(new URL(`../programs/${name}.ts`, import.meta.url)), ...args]);
  }

  /** The other hosts with which the kernel has a TCP connection open, whatever any program believes. */
  connectedIps(): string[] {
    const sockets = this.namespace.run(['ss', '--no-header', '--tcp', '--numeric', 'state', 'established']);
    const ips = [...sockets.matchAll(/([\d.]+)\]?:\d+\s*$/gm)].map(([, ip]) => ip as string);
    return [...new Set(ips)].filter((ip) => ip !== '127.0.0.1');
  }

  bytesSent(): number {
    return Number(this.namespace.run(['cat', `/sys/class/net/${HOST_INTERFACE}/statistics/tx_bytes`]));
  }
}
