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
import type { RepositoriesPlan } from '../workspaces/repositories.js';
import { type Repos, reposSchema } from '../workspaces/settings.js';
import type { ContainmentPlan } from './containment.js';
import { checkVariables } from './environment.js';
import { recordHome } from './known-homes.js';
import { removeFolder } from './remove-folder.js';
import { findSandbox } from './sandbox.js';

const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

export const containmentShape = {
  cwd: z.string().refine(isFolder, 'no such folder').optional(),
  /** The names of more environment variables to pass. */
  env: z.array(z.string()).default([]),
  /** Files and folders to hide, as the node's home is. */
  hide: z.array(z.string().min(1)).default([]),
  /** More folders to let it write, where the sandbox confines writes. */
  writable: z.array(z.string().refine(isFolder, 'no such folder')).default([]),
  sandbox: z.boolean().default(true),
};

const settingsSchema = workOptionsSchema.extend(containmentShape);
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

/** Checks the settings, whose names start with `prefix` in a refusal. Returns a function that takes the home to hide. */
export function prepareContainment(
  settings: z.output<z.ZodObject<typeof containmentShape>>,
  prefix: string,
  hasShell: boolean,
): (home: string) => ContainmentPlan {
  const { env, hide } = settings;
  checkVariables(env, `${prefix}env`);
  for (const name of ['hide', 'writable'] as const)
    if (settings[name].length > 0 && !settings.sandbox) refuse(`${prefix}${name} needs the sandbox.`);
  const sandbox = hasShell && settings.sandbox ? findSandbox() : undefined;
  if (sandbox && 'problem' in sandbox)
    refuse(`A command needs a sandbox, and ${sandbox.problem}, or set ${prefix}sandbox to false.`);
  const hidden = [join(homedir(), '.society'), process.env.SOCIETY_HOME || [], hide]
    .flat()
    .map((path) => resolve(path));
  const writable = settings.writable.map((path) => resolve(path));
  return (home) => ({ env, confinement: sandbox && { sandbox, home, hidden, writable } });
}

/** A repository's set-up command is contained as the named ones are. */
export function prepareSetup(given: { repos: Repos; commandSettings?: CommandSettings }): RepositoriesPlan {
  const { repos, commandSettings } = parseInput(
    optionsSchema.omit({ commands: true }).extend({ repos: reposSchema }),
    given,
  );
  const hasShell = Object.values(repos).some(({ setup }) => setup !== undefined);
  return { repos, containmentAt: prepareContainment(commandSettings, 'commandSettings.', hasShell) };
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
  const { cwd, concurrency } = commandSettings;
  const hasShell = Object.values(commands).some((command) => typeof command === 'string');
  const containmentAt = prepareContainment(commandSettings, 'commandSettings.', hasShell);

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
      containment: containmentAt(top),
    });
    if (named.length > 0) engine.work(handler, { concurrency, commands: Object.keys(commands) });
    return () => removeFolder(home === undefined ? top : stepsFolder);
  };
}
