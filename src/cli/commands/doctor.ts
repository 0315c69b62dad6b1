import type { Command } from 'commander';
import { shortDid } from '../../identity/did.js';
import type { Diagnosis } from '../../operations/rooms.js';
import { examples } from '../flags.js';
import type { Invocation } from '../invocation.js';
import { modelsFinding } from '../models/listing.js';
import { scanStore } from '../store-scan.js';
import { table } from '../terminal/table.js';
import { oneLine } from '../terminal/text.js';

const MARKS = { ok: '✓', warning: '!', problem: '✗' };

function diagnosisLines({ findings, connections }: Diagnosis): string[] {
  const rows = connections.map(({ did, name, relayed, address }) => [
    name ?? shortDid(did),
    relayed ? 'relayed' : 'direct',
    address,
  ]);
  return [
    ...findings.flatMap(({ level, message, remedy }) => [
      `${MARKS[level]} ${oneLine(message)}`,
      ...(remedy ? [`  ${oneLine(remedy)}`] : []),
    ]),
    ...(rows.length > 0 ? ['', ...table(rows, ['CONNECTED', 'HOW', 'ADDRESS'])] : []),
  ];
}

export function addDoctorCommand(program: Command, cli: Invocation): void {
  program
    .command('doctor')
    .description('say why a peer cannot be reached or a room is empty; exits with 1 if it finds a problem')
    .option('--scan', 'check every record in the store instead, whether or not the daemon is running')
    .addHelpText('after', examples('doctor', 'doctor --json', 'doctor --scan'))
    .action(({ scan }: { scan?: boolean }) => {
      const show = (diagnosis: Diagnosis): void => {
        cli.print(diagnosis, () => diagnosisLines(diagnosis).map((line) => cli.withHome(line)));
        cli.hasFailed = !diagnosis.ok;
      };
      if (scan) return scanStore(cli, show);
      return cli.withDaemon(async (client) => {
        const diagnosis = await client.diagnose();
        show({ ...diagnosis, findings: [...diagnosis.findings, await modelsFinding()] });
      });
    });
}
