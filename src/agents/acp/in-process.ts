/** An ACP agent as a handler for a program's own `work`, with the containment that a daemon gives it. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { filesOfAttempt } from '../../operations/attach.js';
import type { WorkHandler } from '../../operations/engine.js';
import { parseInput } from '../../operations/parse.js';
import { containmentShape, prepareContainment } from '../commands/in-process.js';
import { AGENT_NAMES } from './presets.js';

const optionsSchema = z
  .strictObject({
    agent: z.enum(AGENT_NAMES).optional(),
    /** A shell command that speaks the Agent Client Protocol. */
    command: z.string().trim().min(1).optional(),
    /** The node's home. It is hidden from the agent, and lets a conversation outlast this process. */
    home: z.string().min(1).optional(),
    ...containmentShape,
  })
  .refine(({ agent, command }) => (agent === undefined) !== (command === undefined), 'give either agent or command')
  .refine(({ agent, writable }) => agent !== undefined || writable.length === 0, 'writable applies only to agent');
export type AcpAgentOptions = z.input<typeof optionsSchema>;

let temporaryHomes: string | undefined;

function temporaryHome(): string {
  if (temporaryHomes === undefined) {
    const folder = mkdtempSync(join(tmpdir(), 'society-node-'));
    process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
    temporaryHomes = folder;
  }
  return mkdtempSync(join(temporaryHomes, 'home-'));
}

/** Starts the agent once, and rejects with the remedy if it is not installed or not logged in. */
export async function acpAgent(options: AcpAgentOptions): Promise<WorkHandler> {
  const { agent, command = '', home: given, ...settings } = parseInput(optionsSchema, options);
  const containmentAt = prepareContainment(settings, '', true);
  const home = given === undefined ? temporaryHome() : resolve(given);
  const { startAcpAgent } = await import('./start.js');
  const { handler } = await startAcpAgent(agent ? { agent } : { command }, {
    cwd: resolve(settings.cwd ?? '.'),
    stepsFolder: join(home, 'steps'),
    files: filesOfAttempt,
    containment: containmentAt(home),
  });
  return handler;
}
