/** Plan and config files as plain data. In a field that holds text, `1.10`, `007` and `true` stay as they were written. */
import { type Node as JsonNode, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { isPair, isScalar, parseDocument, visit } from 'yaml';
import { SocietyError } from '../../errors.js';

const TEXT_FIELDS = new Set<unknown>([
  'goal',
  'name',
  'room',
  'approvalGates',
  'statement',
  'frontier',
  'id',
  'template',
  'step_id',
  'description',
  'depends_on',
  'reviews',
  'action',
  'capabilities',
  'memo',
  'title',
  'content',
  'tags',
]);

export interface Dialect {
  textFields: ReadonlySet<unknown>;
  /** An error then gives its place, and quotes nothing from there. */
  holdsSecrets?: boolean;
}

const PLAN: Dialect = { textFields: TEXT_FIELDS };

const QUOTED_CHARS = 40;

/** The library's words for these are meant for programmers. */
const YAML_FAULTS: [RegExp, string][] = [
  [/^Source contains multiple documents/, 'a file holds one document, and a second starts here'],
  [/^Implicit (map )?keys need/, 'expected "key: value". If this line carries on from the one before, indent it'],
];

function faultAt(text: string, offset: number, fault: string, { holdsSecrets }: Dialect): SocietyError {
  const before = text.slice(0, offset).split('\n');
  const place = `line ${before.length}, column ${(before.at(-1) ?? '').length + 1}`;
  const rest = /^.*/.exec(text.slice(offset, offset + QUOTED_CHARS))?.[0] ?? '';
  if (rest.startsWith('```')) return new SocietyError('invalid_plan', `${place}: remove the Markdown fence, \`\`\`.`);
  // Text copied from a web page brings these, and nobody can see them.
  const hint = rest.includes('\u00a0') ? ' It holds a no-break space; type an ordinary one.' : '';
  return new SocietyError(
    'invalid_plan',
    `${place}: ${fault}${rest && !holdsSecrets ? `, at ${JSON.stringify(rest)}` : ''}.${hint}`,
  );
}

/** Comments and trailing commas are allowed. A field that is `null` is left out. */
export function parseJson(text: string, dialect = PLAN): unknown {
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) {
    const fault = printParseErrorCode(error.error).replace(/\B[A-Z]/g, ' $&');
    throw faultAt(text, error.offset, `not valid JSON: ${fault.toLowerCase()}`, dialect);
  }

  function dataOf({ type, value, offset, length, children = [] }: JsonNode, field?: string): unknown {
    if (type === 'number' && dialect.textFields.has(field)) return text.slice(offset, offset + length);
    if (type === 'array') return children.map((item) => dataOf(item, field));
    if (type !== 'object') return value;
    const fields = new Map<string, unknown>();
    for (const property of children) {
      const [key, content] = property.children as [JsonNode, JsonNode];
      if (fields.has(key.value)) throw faultAt(text, key.offset, `"${key.value}" is given twice`, dialect);
      fields.set(key.value, dataOf(content, key.value) ?? undefined);
    }
    return Object.fromEntries(fields);
  }
  return root && dataOf(root);
}

/** Anchors and `<<` merges are allowed. A field with no value is left out. */
export function parseYaml(text: string, dialect = PLAN): unknown {
  const document = parseDocument(text, { merge: true, prettyErrors: false, logLevel: 'error' });
  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    const fault = YAML_FAULTS.find(([pattern]) => pattern.test(error.message))?.[1] ?? error.message;
    throw faultAt(text, error.pos[0], `not valid YAML: ${fault}`, dialect);
  }

  visit(document, {
    Alias(_, alias) {
      if (!alias.resolve(document))
        throw faultAt(text, alias.range?.[0] ?? 0, `no anchor is called &${alias.source}`, dialect);
    },
    Scalar(role, scalar, path) {
      const key = path.findLast(isPair)?.key;
      if (scalar.value === null && role === 'value') scalar.value = undefined;
      else if (role !== 'key' && isScalar(key) && dialect.textFields.has(key.value)) scalar.value = scalar.source;
    },
  });
  // Hundreds of steps may share one anchor, and the file is the user's own.
  return document.toJS({ maxAliasCount: -1 });
}
