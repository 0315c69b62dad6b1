import { readFile } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import { messageOf, SocietyError } from '../../errors.js';
import { shortDid } from '../../identity/did.js';
import type { Verification } from '../../operations/audit.js';
import { counted } from '../../protocol/counted.js';
import { examples } from '../flags.js';
import { resolveHistoryId } from '../ids.js';
import type { Invocation } from '../invocation.js';
import { namesFile } from '../plan/source.js';
import { oneLine } from '../terminal/text.js';

/** Bytes that are not UTF-8 are let through, because in an export they are damage for the checker to report. */
async function verifyFile(path: string): Promise<Verification> {
  const exported = await (path === '-' ? text(process.stdin) : readFile(path, 'utf8')).catch((error: unknown) => {
    throw new SocietyError('invalid_input', `"${path}" cannot be read: ${messageOf(error)}`);
  });
  const { verifyExport } = await import('../../verify/export.js');
  return verifyExport(exported);
}

function startLine({ commit, cycle, signed_by }: NonNullable<Verification['from']>): string {
  const start = `Checked from commit ${commit}${cycle ? `, in cycle ${cycle}` : ''}.`;
  return `${start} What came before was pruned, and is known from a snapshot signed by ${shortDid(signed_by)}.`;
}

export function addVerifyCommand(program: Command, cli: Invocation): void {
  function report(verification: Verification): void {
    cli.hasFailed = !verification.ok;
    cli.print(verification, ({ ok, problems, inconclusive, from }) => {
      const start = from ? [startLine(from)] : [];
      if (ok) return ['Verified: every signature, link and guarantee holds.', ...start];
      const verdict = inconclusive
        ? 'This release cannot tell whether the history is sound. Upgrade society-node.'
        : `Not verified: ${counted(problems.length, 'problem')}.`;
      return [verdict, ...problems.map((one) => `  ${oneLine(one)}`), ...start];
    });
  }

  program
    .command('verify')
    .description("check a history's signatures, links and guarantees; a file needs no daemon")
    .argument('<id-or-file>', 'a chain or a mission, a file that either exported, or - for stdin')
    .addHelpText('after', examples('verify 3fa9', 'verify history.json'))
    .action(async (target: string) => {
      if (namesFile(target) || target.includes('/')) report(await verifyFile(target));
      else await cli.withDaemon(async (client) => report(await client.verify(await resolveHistoryId(client, target))));
    });
}
