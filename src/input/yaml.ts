/** YAML with anchors and `<<` merges. What the library would drop or misread in silence is refused or marked. */
import {
  Composer,
  type CST,
  isAlias,
  isMap,
  isScalar,
  Lexer,
  type ParsedNode,
  Parser,
  type Scalar,
  visit,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import { formatBytes, LIMITS } from '../protocol/limits.js';
import { type Fields, faultAt, isFields, Literal, MAX_DEPTH, type Source, TOO_DEEP, Truncated } from './data.js';
import { offsetsOf, placed } from './lines.js';
import { continuesText } from './yaml-comments.js';

/**
 * The size charged for each value on top of its text, so that aliases can multiply neither long text nor empty lists.
 */
const BYTES_PER_VALUE = 64;
const USE_QUOTES = 'If this is text or an expression, put all of it in quotes.';

/** Replacements for the library's messages, which are meant for programmers. */
const FAULTS: [pattern: RegExp, fault: string, remedy?: string][] = [
  [/^Implicit (map )?keys need/, 'expected "key: value". If this line carries on from the one before, indent it'],
  [/^(Nested mappings are not allowed|Block collections are not allowed)/, 'a second ": " follows a key', USE_QUOTES],
  [/^(Unresolved tag|Could not resolve tag|The \S+ tag)/, '"!" starts a tag', USE_QUOTES],
  [/^(Plain value cannot start|Block scalar header|Not a YAML token)/, 'no value may start like this', USE_QUOTES],
  [/^Unexpected \S+ at node end/, 'text follows a closing quote or bracket', USE_QUOTES],
  [/^Missing (,|, or :) between flow/, 'between brackets, "[", "{" and ": " end a value', USE_QUOTES],
  [/^Invalid escape sequence/, '"\\" starts an escape between double quotes', 'Use single quotes.'],
  [/^Flow \w+ .*end with a/, 'a bracket is left open', 'Close it, and put any text that holds " #" in quotes.'],
];

/** The library recurses once for each level, so depth is checked as the tokens are made. */
function* tokensOf(source: Source): Generator<CST.Token> {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(source.text)) {
    yield* parser.next(lexeme);
    if (parser.stack.length > MAX_DEPTH) throw faultAt(source, parser.offset, TOO_DEEP);
  }
  yield* parser.end();
}

function rootOf(source: Source): ParsedNode | null {
  // The library's own search for repeated keys takes quadratic time, and tags such as `!!omap` make nodes of other kinds.
  const composer = new Composer({ uniqueKeys: false, schema: 'core', resolveKnownTags: false, logLevel: 'error' });
  let root: ParsedNode | null = null;
  for (const { contents, errors, warnings, range } of composer.compose(tokensOf(source), true, source.text.length)) {
    const error = errors[0] ?? warnings[0];
    if (error) {
      const [, fault = error.message, remedy] = FAULTS.find(([pattern]) => pattern.test(error.message)) ?? [];
      throw faultAt(source, error.pos[0], `not valid YAML: ${fault}`, remedy);
    }
    if (!contents || (isScalar(contents) && contents.source === '')) continue;
    if (root) throw faultAt(source, range[0], 'a file holds one document, and a second starts here');
    root = contents;
  }
  return root;
}

interface Anchor {
  readonly value: unknown;
  readonly bytes: number;
}

/** The library's own conversion takes quadratic time over aliases, and bounds their number rather than their size. */
class Converter {
  readonly #anchors = new Map<string, Anchor>();
  #bytes = 0;
  #aliasedBytes = 0;

  constructor(
    private readonly source: Source,
    private readonly aliases: ReadonlySet<string>,
  ) {}

  /** `key` is given for the value of a field. */
  convert(node: ParsedNode, key?: ParsedNode): unknown {
    if (isAlias(node)) return this.#expand(node.source, node.range[0]);
    if (node.tag === '!') throw faultAt(this.source, node.range[0], 'YAML drops the "!" before this', USE_QUOTES);
    const bytesBefore = this.#bytes;
    this.#bytes += BYTES_PER_VALUE;
    let value: unknown;
    if (isScalar(node)) value = this.#scalar(node, key);
    else value = isMap(node) ? this.#fields(node) : this.#list(node);
    if (node.anchor) this.#anchors.set(node.anchor, { value, bytes: this.#bytes - bytesBefore });
    return value;
  }

  #expand(name: string, offset: number): unknown {
    const anchor = this.#anchors.get(name);
    if (!anchor) {
      const fault = `no anchor is called ${this.source.holdsSecrets ? 'that' : `&${name}`}`;
      throw faultAt(this.source, offset, fault, USE_QUOTES);
    }
    this.#bytes += anchor.bytes;
    this.#aliasedBytes += anchor.bytes;
    if (this.#aliasedBytes <= LIMITS.contentBytes) return anchor.value;
    throw faultAt(this.source, offset, `aliases expand to more than ${formatBytes(LIMITS.contentBytes)}`);
  }

  #list({ items }: YAMLSeq.Parsed): unknown[] {
    const offsets = new Map(items.map(({ range }, at) => [String(at), range[0]]));
    return placed(
      items.map((item) => this.convert(item)),
      this.source,
      offsets,
    );
  }

  #fields({ items }: YAMLMap.Parsed): Fields {
    const own = new Map<string, unknown>();
    const offsets = new Map<string, number>();
    const merged: Fields[] = [];
    for (const { key, value } of items) {
      const fault = (text: string, remedy?: string) => faultAt(this.source, key.range[0], text, remedy);
      if (!isScalar(key)) throw fault("a field's name must be plain text", USE_QUOTES);
      if (!value) throw fault('expected "key: value"', 'Between braces, put text that holds a comma in quotes.');
      const content = this.convert(value, key);
      this.#bytes += key.source.length;
      if (key.source === '<<') {
        const others: unknown[] = [content].flat();
        if (!others.every(isFields)) throw fault('"<<" takes an alias of fields, or a list of those');
        for (const other of others) merged.push(other);
      } else if (own.has(key.source)) throw fault(`${JSON.stringify(key.source)} is given twice`);
      else own.set(key.source, content);
      offsets.set(key.source, key.range[0]);
    }
    for (const [name, offset] of merged.flatMap((fields) => [...offsetsOf(fields)]))
      if (!offsets.has(name)) offsets.set(name, offset);
    // A field's own value wins, and then the first that was merged.
    const entries = [...merged.reverse().flatMap((fields) => Object.entries(fields)), ...own];
    return placed(Object.fromEntries(entries), this.source, offsets);
  }

  #scalar(scalar: Scalar.Parsed, key?: ParsedNode): unknown {
    this.#bytes += scalar.source.length;
    if (scalar.type !== 'PLAIN') return scalar.source;
    const [start, end] = scalar.range;
    if (!key && /\n\s*- /.test(this.source.text.slice(start, end))) {
      throw faultAt(this.source, start, 'the next item is indented further, and would be joined to this one');
    }
    if (scalar.source === '~' && isScalar(key) && this.source.folderFields?.includes(key.source)) {
      throw faultAt(
        this.source,
        start,
        'YAML reads ~ as no value',
        'For your home folder, put it in quotes. Otherwise remove it.',
      );
    }
    const text = key && scalar.value === null ? undefined : scalar.source;
    const isText = text === undefined || typeof scalar.value === 'string';
    const literal = isText ? undefined : new Literal(text, scalar.value as Literal['value'], true);
    if (scalar.anchor && !this.aliases.has(scalar.anchor)) {
      const fault = 'YAML would drop the word before this as an anchor, which no alias uses';
      return new Truncated(text, () => faultAt(this.source, start, fault, USE_QUOTES), literal);
    }
    const offset = this.#droppedAt(scalar, key);
    if (offset === undefined) return literal ?? text;
    return new Truncated(
      text,
      () =>
        faultAt(
          this.source,
          offset,
          'YAML would drop the rest of the line as a comment',
          'To keep it, put all of the text in quotes. For a comment, write "  # " with two spaces before it and one after.',
        ),
      literal,
    );
  }

  /** Where a comment starts that seems to be part of the scalar: before it, after it, or on a line that carries it on. */
  #droppedAt({ range: [start, end], source: written }: Scalar.Parsed, key?: ParsedNode): number | undefined {
    const { text } = this.source;
    const leading = key && /^(\s*: +)#\S/.exec(text.slice(key.range[1], start + 1 + Number(written === '')))?.[1];
    if (leading) return key.range[1] + leading.length;

    const following = /(\s*)(#.*)/y;
    following.lastIndex = end;
    const [, gap = '', comment] = following.exec(text) ?? [];
    if (!comment) return undefined;
    const offset = end + gap.length;
    const columnOf = (at: number): number => at - text.lastIndexOf('\n', at - 1);
    const carriesOn = !gap.includes('\n') || columnOf(offset) > columnOf(key?.range[0] ?? start - 1);
    return carriesOn && continuesText(written, gap, comment) ? offset : undefined;
  }
}

export function parseYaml(source: Source): unknown {
  const root = rootOf(source);
  const aliases = new Set<string>();
  visit(root, { Alias: (_, alias) => void aliases.add(alias.source) });
  return root ? new Converter(source, aliases).convert(root) : undefined;
}
