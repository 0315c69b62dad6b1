/**
 * Reads a LevelDB folder without changing it. LevelDB must not be the first to look: it starts empty if CURRENT is
 * missing, skips damaged log records, checks no table, and deletes the files that it then takes to be obsolete.
 */
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { EVERY_KEY, type KeyRange } from '../damage.js';
import { type LogRecord, type Manifest, readLog, readManifest, sequencesOf } from './log-file.js';
import { logName, logsIn, MARK_FILE, type Mark, numbersIn, parseMark } from './synced-mark.js';
import { layoutOf, type TableLayout } from './table-file.js';

export interface Survey {
  /** Each completes "The store is damaged: …". */
  readonly faults: string[];
  /** Where records may be missing or out of date. */
  readonly gaps: KeyRange[];
}

/** Is shown what the folder holds: the tables, and then the batches of the logs in order. */
export interface Visitor {
  table(path: string, file: Buffer, layout: TableLayout): void;
  batch(record: LogRecord): void;
}

const tableName = (table: number): string => `${String(table).padStart(6, '0')}.ldb`;

/** Undefined for a file that is gone, or that the drive cannot read. */
async function read(folder: string, name: string): Promise<Buffer | undefined> {
  try {
    return await readFile(join(folder, name));
  } catch (error) {
    if (['ENOENT', 'EIO'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}

/** Without CURRENT, the newest manifest says as much. It is believed only if all that it names is there. */
async function manifestOf(folder: string, names: string[], survey: Survey): Promise<Manifest | undefined> {
  const current = /^(MANIFEST-\d+)\n$/.exec((await read(folder, 'CURRENT'))?.toString() ?? '')?.[1];
  const isNamed = current !== undefined && names.includes(current);
  if (!isNamed)
    survey.faults.push(names.includes('CURRENT') ? 'CURRENT names no manifest that is there' : 'CURRENT is missing');
  const newest = numbersIn(names, /^MANIFEST-(\d+)$/).at(-1) ?? 0;
  const name = isNamed ? current : `MANIFEST-${String(newest).padStart(6, '0')}`;
  const file = await read(folder, name);
  const manifest = file && readManifest(file);
  const needed = [...(manifest?.tables ?? [])].map(tableName);
  if (manifest?.firstLog) needed.push(logName(manifest.firstLog));
  const present = new Set(names);
  const missing = needed.find((one) => !present.has(one));
  if (manifest && !missing) return manifest;
  survey.faults.push(missing ? `${missing} is missing` : `${file ? name : 'its manifest'} cannot be read`);
  survey.gaps.push(EVERY_KEY);
  return undefined;
}

function gapsIn({ blocks, isIndexWhole }: TableLayout): KeyRange[] {
  if (!isIndexWhole) return [EVERY_KEY];
  return blocks.flatMap(({ isWhole, lastKey }, at) => (isWhole ? [] : { from: blocks[at - 1]?.lastKey, to: lastKey }));
}

/** Whether a last record that is not whole could be the work of a power cut, if no mark says how much was synced. */
const looksTorn = ({ state, bytes }: LogRecord): boolean => state === 'cut' || !bytes.at(-1);

/** The first log that has lost a synced write, and all that the logs hold apart from a torn tail. */
function judgeLogs(logs: Map<number, LogRecord[]>, mark: Mark | undefined): { bad?: number; batches: LogRecord[] } {
  const all = [...logs].flatMap(([log, records]) => records.map((record) => ({ log, record })));
  const isSynced = ({ log, record }: (typeof all)[number]): boolean =>
    record.state === 'whole' || (mark ? log === mark.log && record.end <= mark.bytes : !looksTorn(record));
  const synced = all.slice(0, all.findLastIndex(isSynced) + 1);

  let bad: number | undefined;
  let expected: number | undefined;
  for (const { log, record } of synced) {
    const [first, next] = record.state === 'whole' ? sequencesOf(record.bytes) : [];
    if (first === undefined || first !== (expected ?? first)) bad ??= log;
    expected = next;
  }
  const marked = mark && logs.get(mark.log);
  if (marked && (marked.findLast(({ state }) => state === 'whole')?.end ?? 0) < mark.bytes) bad ??= mark.log;
  return { bad, batches: synced.map(({ record }) => record) };
}

async function surveyLogs(folder: string, names: string[], firstLog: number, survey: Survey): Promise<LogRecord[]> {
  const markFile = await read(folder, MARK_FILE);
  const mark = markFile && parseMark(markFile);
  const numbers = logsIn([...names, ...(mark?.bytes ? [logName(mark.log)] : [])]).filter((log) => log >= firstLog);
  const logs = new Map<number, LogRecord[]>();
  let unread: number | undefined;
  for (const log of new Set(numbers)) {
    const file = await read(folder, logName(log));
    if (file) logs.set(log, readLog(file));
    else unread ??= log;
  }
  const { bad = unread, batches } = judgeLogs(logs, mark);
  if (bad !== undefined) {
    survey.faults.push(`the write-ahead log ${logName(bad)} has lost writes that were synced`);
    survey.gaps.push(EVERY_KEY);
  }
  return batches;
}

/** No process may be writing to the folder, or what it changes meanwhile can look like damage. */
export async function surveyFolder(folder: string, visitor?: Visitor): Promise<Survey> {
  const survey: Survey = { faults: [], gaps: [] };
  const names = await readdir(folder);
  const allTables = numbersIn(names, /^(\d+)\.ldb$/);
  // LevelDB writes its first manifest before CURRENT, so a crash between the two leaves a folder that is still new.
  const isUsed = (name: string): boolean => /^(CURRENT|MANIFEST-(?!000001$).*|\d+\.(log|ldb))$/.test(name);
  if (!names.some((name) => isUsed(name) || name === MARK_FILE)) return survey;

  const manifest = await manifestOf(folder, names, survey);
  for (const table of manifest?.tables ?? allTables) {
    const file = (await read(folder, tableName(table))) ?? Buffer.alloc(0);
    const layout = layoutOf(file);
    if (!layout.isWhole) survey.faults.push(`the table ${tableName(table)} fails its checksums`);
    survey.gaps.push(...gapsIn(layout));
    visitor?.table(join(folder, tableName(table)), file, layout);
  }
  for (const batch of await surveyLogs(folder, names, manifest?.firstLog ?? 0, survey)) visitor?.batch(batch);
  return survey;
}

async function liveTables(folder: string): Promise<Manifest['tables'] | undefined> {
  const current = (await read(folder, 'CURRENT'))?.toString().trim() ?? '';
  const manifest = /^MANIFEST-\d+$/.test(current) ? await read(folder, current) : undefined;
  return manifest && readManifest(manifest)?.tables;
}

/** For a folder that LevelDB has open. Only tables are checked, since one that the manifest names never changes. */
export async function damagedTableIn(folder: string): Promise<string | undefined> {
  const tables = await liveTables(folder);
  if (!tables) return 'CURRENT or its manifest cannot be read';
  for (const table of tables) {
    const file = await read(folder, tableName(table));
    if (file && !layoutOf(file).isWhole) return `the table ${tableName(table)} fails its checksums`;
    // A compaction may have replaced it meanwhile.
    if (!file && (await liveTables(folder))?.has(table)) return `${tableName(table)} is missing`;
  }
  return undefined;
}
