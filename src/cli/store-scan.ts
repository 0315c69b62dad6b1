/** `doctor --scan`: has the daemon check its store, or reads the files of a stopped one. */
import { commandLine } from '../api/command-line.js';
import { SocietyError } from '../errors.js';
import type { Diagnosis, Finding } from '../operations/rooms.js';
import { counted } from '../protocol/counted.js';
import type { Invocation } from './invocation.js';
import { orWithoutDaemon } from './without-daemon.js';

function diagnosisOf(finding: Finding): Diagnosis {
  return { ok: finding.level === 'ok', findings: [finding], connections: [] };
}

function whole({ records }: { records: number }): Finding {
  return { level: 'ok', code: 'store_whole', message: `The store is whole: ${counted(records, 'record')} checked.` };
}

const damaged = (message: string, remedy?: string): Finding => ({
  level: 'problem',
  code: 'store_damaged',
  message,
  remedy,
});

export function scanStore(cli: Invocation, show: (diagnosis: Diagnosis) => void): Promise<void> {
  return orWithoutDaemon(
    cli.withDaemon(async (client) => {
      const finding = await client.checkStore().then(whole, (error: unknown) => {
        if (error instanceof SocietyError && error.code === 'storage_failed') return damaged(error.message);
        throw error;
      });
      show(diagnosisOf(finding));
    }),
    async () => {
      const { scanHome } = await import('../node/home-repair.js');
      const found = await scanHome(cli.home);
      const remedy = `Start the node, which repairs it if members can return what is lost. Otherwise restore a backup, or keep what is whole: ${commandLine('recover --alone', cli.home)}`;
      show(diagnosisOf('fault' in found ? damaged(`The store is damaged: ${found.fault}.`, remedy) : whole(found)));
    },
  );
}
