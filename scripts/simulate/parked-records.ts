/** A node trusts a parked chain's record in place of its log, so no write may ever leave the two apart. */
import { decodeTrusted } from '../../src/protocol/codec.js';
import { ifWhole } from '../../src/state/checksum.js';
import type { DiskWrite } from '../../src/state/disk.js';
import type { ParkedChain } from '../../src/state/parked-record.js';
import type { Machine } from '../../test/sim/machine.js';
import type { CommittedLogs, LogObserver } from './committed-logs.js';
import type { Recorder } from './recorder.js';

const KEY = /^([^/]+)\/(parked|replay|heads\/[^/]+)\/(chain_[^/]+)$/;

export class ParkedRecords implements LogObserver {
  constructor(
    private readonly recorder: Recorder,
    private readonly logs: CommittedLogs,
  ) {}

  written(machine: Machine, batch: readonly DiskWrite[], isWholeDrive: boolean): void {
    const { entries } = machine.drive;
    for (const [written, value] of batch) {
      const [, tag, table, log] = KEY.exec(written) ?? [];
      if (!log) continue;
      if (table === 'parked' && !isWholeDrive) this.recorder.count(value ? 'chains parked' : 'chains unparked');
      const key = `${tag}/parked/${log}`;
      const stored = entries.get(key);
      const bytes = stored && ifWhole(key, stored);
      if (!bytes) continue;
      const { head }: ParkedChain = JSON.parse(decodeTrusted<string>(bytes));
      if (head.hash !== this.logs.headOn(machine, log)?.hash || entries.has(`${tag}/replay/${log}`))
        this.recorder.violate(`Convergent: ${machine.name} keeps ${log} parked, though it has changed since`);
    }
  }
}
