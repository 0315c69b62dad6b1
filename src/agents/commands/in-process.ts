/** Named commands for a node that a program runs in its own process, with the containment that a daemon gives them. */
import { mkdtempSync, statSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { SocietyError } from '../../errors.js';
import { attachingFiles } from '../../operations/attach.js';
import { type Engine, type WorkHandler, workOptionsSchema } from '../../operations/engine.js';
import { parseInput } from '../../operations/parse.js';
import { commandNameSchema } from '../../rules/swarm/commands.js';
import { type NamedCommands, namedCommandsHandler } from '../named-commands.js';
import { checkVariables } from './environment.js';
import { recordHome } from './known-homes.js';
import { removeFolder } from './remove-folder.js';
import { findSandbox } from './sandbox.js';

const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

const settingsSchema = workOptionsSchema.extend({
  cwd: z.string().refine(isFolder, 'no such folder').optional(),
  /** The names of more environment variables to pass. */
  env: z.array(z.string()).default([]),
  /** Files and folders to hide, as the node's home is. */
  hide: z.array(z.string().min(1)).default([]),
  sandbox: z.boolean().default(true),
});
export type CommandSettings = z.input<typeof settingsSchema>;

const isCommand = (given: unknown): boolean =>
  typeof given === 'function' || (typeof given === 'string' && given.trim() !== '');

const optionsSchema = z.object({
  commands: z.record(
    commandNameSchema,
    z.custom<NamedCommands[string]>(isCommand, 'must be a shell command or a function'),
  ),
  commandSettings: settingsSchema.prefault({}),
});

function refuse(message: string): never {
  throw new SocietyError('invalid_input', message);
}

/**
 * Checks the options before the node starts. Returns a function that sets the node to work, and that returns another to
 * call once the node has closed.
 */
export function prepareCommands(
  given: { commands: NamedCommands; commandSettings?: CommandSettings },
  home: string | undefined,
): (engine: Engine) => () => Promise<void> {
  const { commands, commandSettings } = parseInput(optionsSchema, given);
  const { cwd, env, hide, concurrency } = commandSettings;
  checkVariables(env, 'commandSettings.env');
  if (hide.length > 0 && !commandSettings.sandbox) refuse('commandSettings.hide needs the sandbox.');
  const hasShell = Object.values(commands).some((command) => typeof command === 'string');
  const sandbox = hasShell && commandSettings.sandbox ? findSandbox() : undefined;
  if (sandbox && 'problem' in sandbox)
    refuse(`A command needs a sandbox, and ${sandbox.problem}, or set commandSettings.sandbox to false.`);
  const hidden = [join(homedir(), '.society'), process.env.SOCIETY_HOME || [], hide]
    .flat()
    .map((path) => resolve(path));

  return (engine) => {
    const top = home === undefined ? mkdtempSync(join(tmpdir(), 'society-node-')) : resolve(home);
    const stepsFolder = join(top, 'steps');
    if (home !== undefined) recordHome(top);
    const attaching = (command: string | WorkHandler) =>
      typeof command === 'string' ? command : attachingFiles(command, engine.files);
    const named = Object.entries(commands).map(([name, command]) => [name, attaching(command)]);
    const handler = namedCommandsHandler(Object.fromEntries(named), {
      cwd: resolve(cwd ?? '.'),
      stepsFolder,
      files: () => engine.files,
      containment: { env, confinement: sandbox && { sandbox, home: top, hidden } },
    });
    if (named.length > 0) engine.work(handler, { concurrency, commands: Object.keys(commands) });
    return () => removeFolder(home === undefined ? top : stepsFolder);
  };
}
