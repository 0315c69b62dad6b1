/** The ports that were picked for port 0, one to a line. Losing them costs only a change of address. */
import { readFileSync, writeFileSync } from 'node:fs';
import { messageOf } from '../../errors.js';

/** A line that is no port reads as 0, which is any. */
export function readPorts(path: string): number[] {
  try {
    const lines = readFileSync(path, 'utf8').trim().split(/\s+/);
    return lines.map((line) => (/^\d+$/.test(line) && Number(line) <= 65_535 ? Number(line) : 0));
  } catch {
    return [];
  }
}

export function writePorts(path: string, ports: readonly number[]): void {
  try {
    writeFileSync(path, `${ports.join('\n')}\n`);
  } catch (error) {
    process.emitWarning(`Cannot write ${path} (${messageOf(error)}), so the port will change at the next start.`);
  }
}
