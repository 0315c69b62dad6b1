import { existsSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import { messageOf, SocietyError } from '../../errors.js';
import { SEED_BYTES } from '../../identity/identity.js';
import { systemEntropy } from '../../node/adapters/entropy.js';
import { loadIdentity } from '../../node/adapters/home.js';
import { startFaultCode } from '../../node/adapters/start-fault.js';
import { readRevocation, writeRevocation } from '../../protocol/revocation.js';
import { examples } from '../flags.js';
import type { Invocation } from '../invocation.js';
import { tellWarnings } from '../progress/report.js';
import { readText } from '../read-text.js';
import { oneLine } from '../terminal/text.js';

const WRITE_FAULTS: Record<string, string> = {
  EEXIST: 'it exists already. Name a new file',
  ENOENT: 'its folder does not exist',
  EACCES: 'permission is denied',
};

/** Whoever reads the file can revoke the key, so only its owner may. */
function writeNewFile(path: string, text: string): void {
  try {
    writeFileSync(path, text, { flag: 'wx', mode: 0o600, flush: true });
  } catch (error) {
    const fault = WRITE_FAULTS[(error as NodeJS.ErrnoException).code ?? ''];
    throw new SocietyError(
      fault ? 'invalid_input' : startFaultCode(error),
      `Cannot write ${path}: ${fault ?? messageOf(error)}.`,
    );
  }
}

export function addKeyCommands(program: Command, cli: Invocation): void {
  const key = program
    .command('key')
    .description('prepare for the loss or theft of a key, and revoke one')
    .addHelpText('after', examples('key revocation -o revocation.txt'));

  key
    .command('revocation')
    .description("write a signed revocation of this home's key, to keep offline; needs no daemon")
    .requiredOption('-o, --output <file>', 'a file that does not exist yet')
    .addHelpText('after', examples('key revocation -o revocation.txt'))
    .action(({ output }: { output: string }) => {
      // Loading would make a key, and a revocation of that would be found useless only when it was needed.
      if (!existsSync(join(cli.home, 'key')))
        throw new SocietyError('not_found', `${cli.home} has no key. Name the node's home with --home.`);
      const identity = loadIdentity(cli.home);
      writeNewFile(output, writeRevocation(identity, systemEntropy.bytes(SEED_BYTES)));
      cli.print({ did: identity.did, path: resolve(output) }, ({ did }) => [
        oneLine(`Wrote a revocation of ${did} to ${output}.`),
        'Nothing is revoked yet. Keep it secret and away from this machine: whoever has it can revoke the key.',
      ]);
    });

  key
    .command('revoke')
    .description('publish a revocation in every joined room that its key is in; it cannot be undone')
    .argument('<file>', 'what "key revocation" wrote, or - for stdin')
    .addHelpText('after', examples('key revoke revocation.txt'))
    .action(async (file: string) => {
      const text = await readText(file);
      // So that a wrong file, which may be a secret, is not sent anywhere.
      readRevocation(text);
      await cli.withDaemon(async (client) => {
        const result = await client.revokeKey(text);
        tellWarnings(result.rooms.flatMap(({ warnings }) => warnings.filter(({ code }) => code !== 'loopback_only')));
        cli.print(result, ({ did, rooms }) => rooms.map(({ name }) => oneLine(`Revoked ${did} in "${name}".`)));
      });
    });
}
