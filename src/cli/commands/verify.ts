import { readFile } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import { messageOf, SocietyError } from '../../errors.js';
import type { Verification } from '../../operations/shapes.js';
import { resolveChainId } from '../chain-id.js';
import { examples } from '../flags.js';
import type { Invocation } from '../invocation.js';
import { namesFile } from '../plan/source.js';
import { counted, oneLine } from '../terminal/text.js';

const CHAIN_ID_START = /^(chain_)?[0-9a-f]+$/;

/** Bytes that are not UTF-8 are let through, because in an export they are damage for the checker to report. */
async function verifyFile(path: string): Promise<Verification> {
  const exported = await (path === '-' ? text(process.stdin) : readFile(path, 'utf8')).catch((error: unknown) => {
    throw new SocietyError(
      'invalid_input',
      `"${path}" is neither a chain's ID nor a readable file: ${messageOf(error)}`,
    );
  });
  const { verifyExport } = await import('../../verify/export.js');
  return verifyExport(exported);
}

export function addVerifyCommand(program: Command, cli: Invocation): void {
  function report(verification: Verification): void {
    cli.hasFailed = !verification.ok;
    cli.print(verification, ({ ok, problems }) =>
      ok
        ? ['Verified: every signature, link and guarantee holds.']
        : [`Not verified: ${counted(problems.length, 'problem')}.`, ...problems.map((one) => `  ${oneLine(one)}`)],
    );
  }

  program
    .command('verify')
    .description("check a history's signatures, links and guarantees; a file needs no daemon")
    .argument('<id-or-file>', 'a chain\'s ID, a file from "chain export", or - for stdin')
    .addHelpText('after', examples('verify 3fa9', 'verify history.json'))
    .action(async (target: string) => {
      if (namesFile(target) || !CHAIN_ID_START.test(target)) report(await verifyFile(target));
      else await cli.withDaemon(async (client) => report(await client.verify(await resolveChainId(client, target))));
    });
}
