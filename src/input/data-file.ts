import { type ErrorCode, SocietyError } from '../errors.js';
import type { Source } from './data.js';
import { withLines } from './lines.js';
import { nameOfFile } from './read-text.js';

/** A file of JSON or YAML. Any fault in it is reported as `code`, with the file's name and the line. */
export class DataFile {
  data: unknown;

  private constructor(
    readonly name: string,
    private readonly code: ErrorCode,
  ) {}

  static async parse(path: string, source: Source, code: ErrorCode): Promise<DataFile> {
    // Loaded only now: the YAML parser would be a quarter of the time of a command that reads no file.
    const { parseDocument } = await import('./document.js');
    const file = new DataFile(nameOfFile(path), code);
    file.data = file.check(() => parseDocument(source, /\.jsonc?$/i.test(path)));
    return file;
  }

  blame(error: SocietyError): SocietyError {
    const code = error.code === 'too_large' ? error.code : this.code;
    return new SocietyError(code, `${this.name}: ${withLines(error, this.data)}`);
  }

  check<Checked>(check: (data: unknown) => Checked): Checked {
    try {
      return check(this.data);
    } catch (error) {
      throw error instanceof SocietyError ? this.blame(error) : error;
    }
  }
}
