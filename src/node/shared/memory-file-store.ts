import type { FileStore } from '../ports/file-store.js';

/** For a node without a home, and for the simulator. */
export class MemoryFileStore implements FileStore {
  readonly files = new Map<string, { buffer: Buffer; length: number }>();

  async read(name: string, at: number, length: number): Promise<Uint8Array> {
    const file = this.files.get(name);
    return Buffer.from(file?.buffer.subarray(at, Math.min(at + length, file.length)) ?? []);
  }

  async write(name: string, at: number, bytes: Uint8Array): Promise<void> {
    this.#atLeast(name, at + bytes.length).buffer.set(bytes, at);
  }

  async sync(name: string, length: number): Promise<void> {
    const { buffer } = this.#atLeast(name, length);
    this.files.set(name, { buffer: buffer.fill(0, length), length });
  }

  move(moves: readonly (readonly [string, string])[]): void {
    for (const [from, to] of moves) {
      this.files.set(to, this.#atLeast(from, 0));
      this.files.delete(from);
    }
  }

  remove(name: string): void {
    this.files.delete(name);
  }

  async list(folder: string): Promise<string[]> {
    return [...this.files.keys()].flatMap((name) =>
      name.startsWith(`${folder}/`) ? name.slice(folder.length + 1) : [],
    );
  }

  async freeBytes(): Promise<number> {
    return Number.POSITIVE_INFINITY;
  }

  #atLeast(name: string, length: number): { buffer: Buffer; length: number } {
    const file = this.files.get(name) ?? { buffer: Buffer.alloc(0), length: 0 };
    if (length > file.buffer.length) {
      // Grown to the next power of two, which keeps the copying linear.
      const buffer = Buffer.alloc(2 ** Math.ceil(Math.log2(length)));
      file.buffer.copy(buffer, 0, 0, file.length);
      file.buffer = buffer;
    }
    file.length = Math.max(file.length, length);
    this.files.set(name, file);
    return file;
  }
}
