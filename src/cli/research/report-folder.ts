/** `start --report-dir`: a file for each cycle of a research mission, once that cycle has ended. */
import { access, constants, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { messageOf, SocietyError } from '../../errors.js';
import { startFaultCode } from '../../node/adapters/start-fault.js';
import type { SocietyClient } from '../../operations/client.js';
import type { EventOf } from '../../operations/events.js';
import type { MissionInfo } from '../../operations/missions.js';
import { missionReport } from '../../research/report/report.js';
import { givenName } from '../../rules/distinct-names.js';
import { harmless } from '../terminal/text.js';

const TITLE_CHARS = 40;
const ID_CHARS = 12;

export interface ReportFolderOptions {
  folder: string;
  /** The folder of documents, to which the reports link. */
  documents?: string;
  isTrusted(leader: string): boolean;
  onNotice(notice: EventOf<'notice'>): void;
}

/** A mission's name may be a stranger's, and so only its letters and digits are kept. */
export function reportName({ id, name, goal }: Pick<MissionInfo, 'id' | 'name' | 'goal'>, cycle: number): string {
  const words = (name === undefined ? goal : givenName({ id, name })).toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const title = [...words.join('-')].slice(0, TITLE_CHARS).join('').replace(/-$/, '') || 'mission';
  return `${title}-${id.replace('mission_', '').slice(0, ID_CHARS)}-cycle-${String(cycle).padStart(4, '0')}.md`;
}

export async function prepareReportFolder(folder: string): Promise<void> {
  try {
    await mkdir(folder, { recursive: true });
    await access(folder, constants.W_OK);
  } catch (cause) {
    const message = `--report-dir: cannot write in ${folder} (${messageOf(cause)}). Name a folder that you may write in.`;
    throw new SocietyError(startFaultCode(cause), message, { cause });
  }
}

export class ReportFolder {
  /** Records which reports were written, so that one that the user has moved away is not written again. */
  readonly #written = new Set<string>();
  readonly #unsubscribes: (() => void)[];
  #queue: Promise<void> = Promise.resolve();
  #isClosed = false;

  constructor(
    private readonly client: SocietyClient,
    private readonly options: ReportFolderOptions,
  ) {
    const catchUp = (): void => this.#writeFor(() => client.listMissions());
    this.#unsubscribes = [
      client.on('mission', ({ id, endedCycle }) => {
        if (endedCycle !== undefined) this.#writeFor(async () => [await client.getMission(id)]);
      }),
      client.on('room', ({ status }) => status === 'joined' && catchUp()),
    ];
    catchUp();
  }

  /** Finishes the report that it is writing. The rest are written at the next start. */
  close(): Promise<void> {
    this.#isClosed = true;
    for (const stop of this.#unsubscribes) stop();
    return this.#queue;
  }

  #writeFor(find: () => Promise<MissionInfo[]>): void {
    this.#queue = this.#queue
      .then(async () => {
        for (const mission of await find()) {
          if (!mission.researchPolicy || !this.options.isTrusted(mission.leader)) continue;
          for (const { cycle, endedAt } of mission.cycles) {
            if (endedAt !== undefined && !this.#isClosed) await this.#write(mission, cycle).catch(this.#warn);
          }
        }
      })
      .catch(this.#warn);
  }

  async #write(mission: MissionInfo, cycle: number): Promise<void> {
    const { folder, documents, onNotice } = this.options;
    const path = join(folder, reportName(mission, cycle));
    if (this.#written.has(path)) return;
    const isThere = await access(path).then(
      () => true,
      () => false,
    );
    if (!isThere) {
      await mkdir(folder, { recursive: true });
      const { markdown } = await missionReport(this.client, mission.id, { cycle, files: documents, linksFrom: folder });
      await writeFileAtomic(path, harmless(markdown));
      onNotice({ type: 'notice', level: 'info', message: `Wrote ${path}` });
    }
    this.#written.add(path);
  }

  readonly #warn = (error: unknown): void => {
    const message = `A report was not written, and is tried again when a cycle ends: ${messageOf(error)}`;
    if (!this.#isClosed) this.options.onNotice({ type: 'notice', level: 'warning', message });
  };
}
