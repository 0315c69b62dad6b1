/**
 * What a parser gives: lists, fields, text and literals. A field with no value is undefined.
 */
import { SocietyError } from '../errors.js';

export type Fields = Record<string, unknown>;

/** Far more than any schema needs, and far less than would overflow the stack. */
export const MAX_DEPTH = 64;
export const TOO_DEEP = `lists and fields are nested more than ${MAX_DEPTH} levels deep`;

/** A number, truth value or null, with its text, since only the schema knows whether `1.10` is a number or a step's ID. */
export class Literal {
  /** `mayBeText` is set in YAML, where text needs no quotes. */
  constructor(
    readonly text: string,
    readonly value: number | boolean | null,
    readonly mayBeText: boolean,
  ) {}
}

/** A value from which YAML dropped something that may have been part of it. That is a fault only where text is expected. */
export class Truncated {
  constructor(
    readonly text: string | undefined,
    readonly fault: () => SocietyError,
    readonly literal?: Literal,
  ) {}
}

export function isFields(value: unknown): value is Fields {
  const isScalar = value instanceof Literal || value instanceof Truncated;
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !isScalar;
}

/** What was written for a scalar. Anything else is returned as it is. */
export const textOf = (value: unknown): unknown =>
  value instanceof Literal || value instanceof Truncated ? value.text : value;

export interface Source {
  readonly text: string;
  /** Set if the text may hold a secret: an error gives the position and quotes nothing. */
  readonly holdsSecrets?: boolean;
  /** In these, `~` could mean the user's home folder as well as YAML's null. */
  readonly folderFields?: readonly string[];
}

const QUOTED_CHARS = 40;

export function faultAt({ text, holdsSecrets }: Source, offset: number, fault: string, remedy?: string): SocietyError {
  const before = text.slice(0, offset).split('\n');
  const place = `line ${before.length}, column ${(before.at(-1) ?? '').length + 1}`;
  const rest = /^.*/.exec(text.slice(offset, offset + QUOTED_CHARS))?.[0] ?? '';
  const quoted = rest && !holdsSecrets ? `, at ${JSON.stringify(rest)}` : '';
  // Text copied from a web page brings these, and nobody can see them.
  const advice = rest.includes('\u00a0') ? 'It holds a no-break space; type an ordinary one.' : remedy;
  return new SocietyError('invalid_input', `${place}: ${fault}${quoted}.${advice ? ` ${advice}` : ''}`);
}
