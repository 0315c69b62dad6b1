/**
 * What triggers have already handled. An operation's key alone would not do: a chain may be pruned, and a mission's name
 * may come to mean another cycle or another mission.
 */
import { openTriggerDb, type TriggerDb, triggerStoreFailure } from '../../node/adapters/trigger-db.js';

export interface DeliveryRecord {
  /** The chains or the mission. Chosen before acting, so that a try after a crash acts on the same ones. */
  targets: string[];
  isDone: boolean;
}

export interface FileRecord {
  /** Changes whenever the file may have. */
  stamp: string;
  /** Unset for a file that was there at the first start, and was never read. */
  sha256?: string;
}

export class Table<Value> {
  constructor(
    private readonly db: TriggerDb,
    private readonly prefix: string,
  ) {}

  async get(key: string): Promise<Value | undefined> {
    return (await stored(this.db.get(this.prefix + key))) as Value | undefined;
  }

  async all(): Promise<Map<string, Value>> {
    const entries = await stored(this.db.iterator({ gte: this.prefix, lt: `${this.prefix.slice(0, -1)}0` }).all());
    return new Map(entries.map(([key, value]) => [key.slice(this.prefix.length), value as Value]));
  }

  /** All or none, and on the disk when it resolves. An entry with no value is deleted. */
  write(entries: Iterable<readonly [string, Value | undefined]>): Promise<void> {
    const batch = [...entries].map(([name, value]) => {
      const key = this.prefix + name;
      return value === undefined ? { type: 'del' as const, key } : { type: 'put' as const, key, value };
    });
    return stored(this.db.batch<string, unknown>(batch, { sync: true }));
  }

  set(key: string, value: Value | undefined): Promise<void> {
    return this.write([[key, value]]);
  }
}

function stored<Value>(access: Promise<Value>): Promise<Value> {
  return access.catch((cause: unknown) => {
    throw triggerStoreFailure(cause);
  });
}

export class TriggerStore {
  readonly deliveries: Table<DeliveryRecord>;
  /** The unsigned part with which each delivery first came, to any trigger. */
  readonly unsigned: Table<string>;
  /** The folders whose first listing is stored. */
  readonly folders: Table<true>;

  private constructor(private readonly db: TriggerDb) {
    this.deliveries = new Table(db, 'deliveries/');
    this.unsigned = new Table(db, 'unsigned/');
    this.folders = new Table(db, 'folders/');
  }

  static async open(home: string): Promise<TriggerStore> {
    return new TriggerStore(await openTriggerDb(home));
  }

  filesOf(folder: string): Table<FileRecord> {
    return new Table(this.db, `files/${folder}/`);
  }

  close(): Promise<void> {
    return this.db.close();
  }
}
