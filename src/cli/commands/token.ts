import { existsSync } from 'node:fs';
import { type Command, Option } from 'commander';
import type { z } from 'zod';
import { noDaemon } from '../../api/connection.js';
import { findEndpoint } from '../../api/home-files.js';
import { TOKEN_OPERATIONS, Tokens } from '../../api/tokens.js';
import { Transport } from '../../api/transport.js';
import { SocietyError } from '../../errors.js';
import { parseInput } from '../../operations/parse.js';
import { SCOPES } from '../../operations/scopes.js';
import { examples } from '../flags.js';
import type { Invocation } from '../invocation.js';
import { tell } from '../terminal/streams.js';
import { table } from '../terminal/table.js';
import { timestamp } from '../terminal/text.js';

type Calls = typeof TOKEN_OPERATIONS;
type Answer<Name extends keyof Calls> = z.output<Calls[Name]['output']>;

/** Asks the daemon if one runs, since only it can end a token's streams. Otherwise it works on the home's files. */
async function call<Name extends keyof Calls>(
  { home }: Invocation,
  name: Name,
  input: object,
  onFiles: (tokens: Tokens) => Answer<Name>,
): Promise<Answer<Name>> {
  if (!existsSync(home))
    throw new SocietyError('not_found', `There is no home at ${home}. Check --home, or start a node there first.`);
  const endpoint = await findEndpoint(home);
  if (!endpoint) return onFiles(new Tokens(home));
  const transport = new Transport(endpoint, () => noDaemon(home));
  try {
    return await transport.post<Answer<Name>>(name, input);
  } catch (error) {
    if (error instanceof SocietyError && error.code === 'no_daemon') return onFiles(new Tokens(home));
    throw error;
  } finally {
    transport.close();
  }
}

export function addTokenCommands(program: Command, cli: Invocation): void {
  const token = program
    .command('token')
    .description('give a program only as much of the HTTP API as it needs')
    .addHelpText('after', examples('token create --scope read', 'token list'));

  token
    .command('create')
    .description('print a new token; only its hash is kept, so it cannot be shown again')
    .addOption(
      new Option(
        '--scope <scope>',
        'metrics: /metrics alone; read: also look; work: also do steps; full: also steer; a2a: --serve-a2a alone',
      )
        .choices(SCOPES)
        .makeOptionMandatory(),
    )
    .option('--name <name>', 'what it is for, to show in the list')
    .addHelpText('after', examples('token create --scope metrics --name prometheus'))
    .action(async (flags: object) => {
      const input = parseInput(TOKEN_OPERATIONS.createToken.input, flags);
      const made = await call(cli, 'createToken', input, (tokens) => tokens.create(input));
      if (!cli.isJson) tell(`Made the ${made.scope} token ${made.id}. It will not be shown again:`);
      cli.print(made, () => [made.token]);
    });

  token
    .command('list')
    .description('the tokens in force')
    .addHelpText('after', examples('token list'))
    .action(async () => {
      const all = await call(cli, 'listTokens', {}, (tokens) => tokens.list());
      const rows = all.map(({ id, scope, createdAt, name = '' }) => [id, scope, timestamp(createdAt), name]);
      cli.print(all, () => (all.length > 0 ? table(rows, ['ID', 'SCOPE', 'CREATED', 'NAME']) : ['No scoped tokens.']));
    });

  token
    .command('revoke')
    .description('end a token at once, with its open streams, sessions and passes')
    .argument('<id>', "the token's ID or the start of it, or the token")
    .addHelpText('after', examples('token revoke 3f9a1c07be52'))
    .action(async (given: string) => {
      const input = parseInput(TOKEN_OPERATIONS.revokeToken.input, { id: given });
      const revoked = await call(cli, 'revokeToken', input, (tokens) => tokens.revoke(input.id));
      cli.print(revoked, () => [`Revoked the ${revoked.scope} token ${revoked.id}.`]);
    });
}
