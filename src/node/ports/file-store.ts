/**
 * Where a node keeps the bytes of file artifacts. A name is `FOLDER/FILE`, and is always made by the node from a room's
 * tag, a CID or a random ID. A failure is a `SocietyError` with the code `storage_failed`.
 */
export interface FileStore {
  /** Fewer bytes if the file ends sooner, and none if it is missing or unreadable. Nothing is checked. */
  read(name: string, at: number, length: number): Promise<Uint8Array>;
  /** Creates the file if it is missing. */
  write(name: string, at: number, bytes: Uint8Array): Promise<void>;
  /** Gives the file this length, and resolves once it would survive a power cut. */
  sync(name: string, length: number): Promise<void>;
  /** Each replaces what has its new name. When it returns, the new names would survive a power cut. */
  move(moves: readonly (readonly [from: string, to: string])[]): void;
  remove(name: string): void;
  /** The files in a folder, without the folder's name. */
  list(folder: string): Promise<string[]>;
  freeBytes(): Promise<number>;
}
