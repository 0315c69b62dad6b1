/**
 * What a chain does not say about its task: whose it is, its context and its messages. Each task has a file in the
 * home, and a second for the caller's files until the task ends.
 */
import { mkdirSync, rmSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { z } from 'zod';
import { messageOf, SocietyError } from '../../errors.js';
import { syncFolder } from '../../node/adapters/home.js';
import { decodeJson } from '../../protocol/codec.js';

const RECORD = '.json';
const FILES = '.files';

const taskSchema = z.object({
  /** Of the message that started it. */
  key: z.string().regex(/^[0-9a-f]+$/),
  /** Its chain's. */
  id: z.string(),
  /** The ID of the token that started it. */
  owner: z.string(),
  contextId: z.string(),
  createdAt: z.number(),
  /** The question that its caller was last shown. */
  shown: z.string().optional(),
});
export type TaskRecord = z.infer<typeof taskSchema>;

const turnSchema = z.object({
  messageId: z.string(),
  text: z.string(),
  /** Set on a caller's reply. */
  reply: z.object({ key: z.string(), questionId: z.string(), question: z.string() }).optional(),
});
export type Turn = z.infer<typeof turnSchema>;

const storedSchema = z.object({ task: taskSchema, turns: z.array(turnSchema) });
const filesSchema = z.array(z.object({ name: z.string(), mediaType: z.string().optional(), base64: z.string() }));
export type SentFile = z.infer<typeof filesSchema>[number];

const isMissing = (error: unknown): boolean => (error as NodeJS.ErrnoException).code === 'ENOENT';

export class TaskStore {
  readonly #folder: string;
  readonly #tasks = new Map<string, TaskRecord>();

  constructor(private readonly home: string) {
    this.#folder = join(home, 'a2a-served');
  }

  /** Also removes the files of tasks that a crash kept from starting. */
  async load(warn: (message: string) => void): Promise<void> {
    const names = await readdir(this.#folder).catch((error: unknown): string[] => {
      if (isMissing(error)) return [];
      throw this.#failure(error);
    });
    const records = new Set(names.filter((name) => name.endsWith(RECORD)));
    for (const name of records) {
      const stored = await this.#read(name, storedSchema);
      if (stored) this.#tasks.set(stored.task.id, stored.task);
      else warn(`${join(this.#folder, name)} is damaged, so its A2A task cannot be found. Its chain is unharmed.`);
    }
    for (const name of names) if (!records.has(name.replace(FILES, RECORD))) this.#remove(name);
  }

  get(id: string): TaskRecord | undefined {
    return this.#tasks.get(id);
  }

  get size(): number {
    return this.#tasks.size;
  }

  /** Oldest first. */
  ownedBy(owner: string): TaskRecord[] {
    return [...this.#tasks.values()].filter((task) => task.owner === owner).sort((a, b) => a.createdAt - b.createdAt);
  }

  async turnsOf({ key }: TaskRecord): Promise<Turn[]> {
    return (await this.#read(key + RECORD, storedSchema))?.turns ?? [];
  }

  async save(task: TaskRecord, turns: readonly Turn[]): Promise<void> {
    await this.#write(task.key + RECORD, { task, turns });
    this.#tasks.set(task.id, task);
  }

  forget({ id, key }: TaskRecord): void {
    this.#tasks.delete(id);
    for (const ending of [FILES, RECORD]) this.#remove(key + ending);
  }

  saveFiles(key: string, files: readonly SentFile[]): Promise<void> {
    return this.#write(key + FILES, files);
  }

  filesOf(key: string): Promise<SentFile[] | undefined> {
    return this.#read(key + FILES, filesSchema);
  }

  removeFiles(key: string): void {
    this.#remove(key + FILES);
  }

  async #read<Value>(name: string, schema: z.ZodType<Value>): Promise<Value | undefined> {
    try {
      return decodeJson(schema, await readFile(join(this.#folder, name), 'utf8'));
    } catch (error) {
      if (isMissing(error)) return undefined;
      throw this.#failure(error);
    }
  }

  async #write(name: string, value: unknown): Promise<void> {
    try {
      if (mkdirSync(this.#folder, { recursive: true, mode: 0o700 })) syncFolder(this.home);
      await writeFileAtomic(join(this.#folder, name), JSON.stringify(value), { mode: 0o600 });
      syncFolder(this.#folder);
    } catch (error) {
      throw this.#failure(error);
    }
  }

  #remove(name: string): void {
    try {
      rmSync(join(this.#folder, name), { force: true });
    } catch (error) {
      throw this.#failure(error);
    }
  }

  #failure(cause: unknown): SocietyError {
    const message = `Cannot use ${this.#folder} (${messageOf(cause)}). Check the disk's space and permissions.`;
    return new SocietyError('storage_failed', message, { cause });
  }
}
