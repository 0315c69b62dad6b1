/** Commands, arguments, flags and the keys of the config file. */
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { mock } from 'node:test';
import { Command } from 'commander';
import { readConfig } from '../../../src/cli/config-file.js';
import { main } from '../../../src/cli/main.js';
import { inTemporaryFolder } from '../../support/script.js';
import { type Fact, REQUIRES } from './surface.js';

/** The program as `main` builds it, caught before it parses anything. */
async function program(): Promise<Command> {
  const parse = mock.method(Command.prototype, 'parseAsync', async () => {});
  await main([]).finally(() => parse.mock.restore());
  return parse.mock.calls[0]?.this as Command;
}

function* factsOfCommand(command: Command, parent: string): Generator<Fact> {
  const subject = `${parent}${command.name()}`;
  yield [subject, 'command'];
  for (const alias of command.aliases()) yield [subject, `alias:${alias}`];
  for (const [at, { required, variadic, argChoices = [] }] of command.registeredArguments.entries()) {
    const name = `#${at + 1}`;
    for (const fact of [name, ...(variadic ? [`${name}...`] : []), ...argChoices.map((one) => `${name}:${one}`)]) {
      yield [subject, fact];
    }
    if (required) yield [subject + REQUIRES, name];
  }
  for (const { long, short, required, mandatory, defaultValue, envVar, argChoices = [] } of command.options) {
    yield [subject, required ? `${long}:value` : `${long}`];
    if (short) yield [subject, `${long}:${short}`];
    if (envVar) yield [subject, `${long}:$${envVar}`];
    if (defaultValue !== undefined) yield [subject, `${long}=${JSON.stringify(defaultValue)}`];
    for (const choice of argChoices) yield [subject, `${long}:"${choice}"`];
    if (mandatory) yield [subject + REQUIRES, `${long}`];
  }
  for (const inner of command.commands) yield* factsOfCommand(inner, `${subject} `);
}

/** By trying each flag as a key: unset, and as a list. */
function factsOfConfig(start: Command): Promise<Fact[]> {
  return inTemporaryFolder(async (folder) => {
    const path = join(folder, 'config.json');
    const facts: Fact[] = [];
    for (const key of start.options.map((option) => option.name())) {
      for (const [fact, value] of [[key, null] as const, [`${key}[]`, []] as const]) {
        await writeFile(path, JSON.stringify({ [key]: value }));
        if (await readConfig(start, path).then(Boolean, () => false)) facts.push(['config keys', fact]);
      }
    }
    return facts;
  });
}

export async function factsOfCommandLine(): Promise<Fact[]> {
  const root = await program();
  const start = root.commands.find((command) => command.name() === 'start');
  return [...factsOfCommand(root, ''), ...(start ? await factsOfConfig(start) : [])];
}
