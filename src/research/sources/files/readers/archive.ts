/** The zip archive inside a Word, OpenDocument or EPUB file. Only the parts that are asked for are inflated. */
import { buffer } from 'node:stream/consumers';
import { type Entry, fromBufferPromise, type ZipFile } from 'yauzl';
import { SocietyError } from '../../../../errors.js';
import { savedText } from '../../../../saved-text.js';
import { NEEDS_PASSWORD, unreadable } from '../content.js';

const MAX_INFLATED_MIB = 32;
const MAX_PARTS = 20_000;
/** Real documents inflate 5 to 50 times. A small part may inflate more, since it costs little. */
const MAX_RATIO = 200;
const SMALL_PART_BYTES = 2 ** 20;
/** Office wraps a document that has a password in the container of its older formats. */
const COMPOUND_FILE = Buffer.from('d0cf11e0', 'hex');
const ENCRYPTED_PACKAGE = Buffer.from('EncryptedPackage', 'utf16le');

export class Archive {
  #inflatedBytes = 0;

  private constructor(
    private readonly zip: ZipFile,
    private readonly parts: ReadonlyMap<string, Entry>,
  ) {}

  static async open(bytes: Buffer): Promise<Archive> {
    if (bytes.subarray(0, COMPOUND_FILE.length).equals(COMPOUND_FILE))
      throw unreadable(
        bytes.includes(ENCRYPTED_PACKAGE) ? NEEDS_PASSWORD : 'it is in the old .doc format. Save it as .docx',
      );
    const zip = await fromBufferPromise(bytes);
    if (zip.entryCount > MAX_PARTS) throw new SocietyError('too_large', `it has over ${MAX_PARTS} parts`);
    const parts = new Map<string, Entry>();
    for await (const entry of zip.eachEntry()) parts.set(entry.fileName, entry);
    return new Archive(zip, parts);
  }

  exists(name: string): boolean {
    return this.parts.has(name);
  }

  /** The stated sizes can be relied on, because the library stops a part that inflates beyond its own. */
  async read(name: string): Promise<string> {
    const part = this.parts.get(name);
    if (!part) throw new Error(`The archive has no ${name}.`);
    if (part.isEncrypted()) throw unreadable(NEEDS_PASSWORD);
    this.#inflatedBytes += part.uncompressedSize;
    if (this.#inflatedBytes > MAX_INFLATED_MIB * 2 ** 20)
      throw new SocietyError('too_large', `it unpacks to over ${MAX_INFLATED_MIB} MiB`);
    if (part.uncompressedSize > Math.max(SMALL_PART_BYTES, MAX_RATIO * part.compressedSize))
      throw new SocietyError('too_large', `it unpacks to over ${MAX_RATIO} times its size`);
    return savedText(await buffer(await this.zip.openReadStreamPromise(part)));
  }

  readIfThere(name: string): Promise<string> {
    return this.exists(name) ? this.read(name) : Promise.resolve('');
  }
}
