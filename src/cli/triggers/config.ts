/** The `triggers` key of the config file. No other file and no secret is read here, since `mcp` reads the config too. */
import { resolve } from 'node:path';
import { withHomeFolder } from '../../api/home-files.js';
import { DURATION_FORMS, parseDuration } from '../../duration.js';
import { SocietyError } from '../../errors.js';
import { conformTo, type Shape } from '../../input/conform.js';
import { type Fields, isFields } from '../../input/data.js';
import { didYouMean } from '../../near-names.js';
import { InputFault } from '../../operations/parse.js';
import { looksLikeInvite } from '../../protocol/invite-text.js';
import { LIMITS } from '../../protocol/limits.js';
import type { ValueSchema } from '../../values/schema.js';
import { EVENT_SCHEMAS, faultOfExpression } from './events.js';

const SCHEMES = ['github', 'standard'] as const;
export type Scheme = (typeof SCHEMES)[number];

export interface WebhookSource {
  is: 'webhook';
  scheme: Scheme;
  secret: { variable: string } | { file: string };
}

export interface FolderSource {
  is: 'folder';
  path: string;
  patterns: string[];
  settleMs: number;
  firesExisting: boolean;
}

/** An expression for each name. */
export type Expressions = Record<string, string>;
export type Recipient = { mission: string } | { chain: string } | { match: Expressions };

export type ActionConfig =
  | { is: 'summon'; file: string; room?: string; args: Expressions }
  | { is: 'run-mission'; mission: string; args: Expressions }
  | { is: 'signal'; name: string; to: Recipient; data?: string | Expressions };

export interface TriggerConfig {
  name: string;
  source: WebhookSource | FolderSource;
  when?: string;
  action: ActionConfig;
}

const NAME = /^[A-Za-z0-9][\w-]{0,63}$/;
const DEFAULT_SETTLE_MS = 2_000;
const MIN_SETTLE_MS = 100;
const TEXT: Shape = { type: 'string' };

/** Each source and action, with the keys that mean something only beside it. */
const SOURCES = { webhook: ['secret-env', 'secret-file'], folder: ['pattern', 'settle', 'existing'] };
const ACTIONS = { summon: ['args', 'room'], 'run-mission': ['args'], signal: ['mission', 'chain', 'match', 'data'] };
const KINDS = Object.entries({ ...SOURCES, ...ACTIONS });
const KEYS = [...new Set(['when', ...KINDS.flat(2)])];

const either = (keys: readonly string[]): string =>
  new Intl.ListFormat('en', { type: 'disjunction' }).format(keys.map((key) => `"${key}"`));

export function triggerFault(name: string, key: string | undefined, message: string): SocietyError {
  const path = ['triggers', name, ...(key?.split('.') ?? [])];
  return new InputFault('invalid_input', [{ path, text: `${path.join('.')}: ${message}` }]);
}

/** Says where text is expected, so that text which YAML cut short at a `#` is refused. */
function shapeOf(key: string): Shape {
  if (key === 'existing') return { type: 'boolean' };
  if (key === 'webhook') return { ...TEXT, enum: SCHEMES };
  return { ...TEXT, items: TEXT, additionalProperties: TEXT };
}

class TriggerReader {
  readonly #fields: Fields;

  constructor(
    private readonly name: string,
    written: Fields,
    private readonly folder: string,
  ) {
    const entries = Object.entries(written).filter(([key]) => !key.startsWith('x-'));
    for (const [key, value] of entries) {
      if (key === 'secret') throw this.#fault(key, 'A secret is not kept here. Give "secret-env" or "secret-file".');
      if (!KEYS.includes(key)) {
        const remedy = didYouMean(key, KEYS) || ` The keys are ${KEYS.join(', ')}.`;
        throw this.#fault(undefined, `unknown key "${key}".${remedy}`);
      }
      // To read an empty `when` or `pattern` as unset would let every event through.
      if (value === undefined || value === null) throw this.#fault(key, 'Give a value, or remove the key.');
      const unset = isFields(value) && Object.keys(value).find((field) => (value[field] ?? undefined) === undefined);
      if (unset) throw this.#fault(`${key}.${unset}`, 'Give an expression. For null, write "null" in quotes.');
    }
    this.#fields = Object.fromEntries(entries.map(([key, value]) => [key, conformTo(shapeOf(key), value)]));
  }

  read(): TriggerConfig {
    const source = this.#oneOf(['webhook', 'folder']) === 'webhook' ? this.#webhook() : this.#folder();
    const event = EVENT_SCHEMAS[source.is === 'webhook' ? source.scheme : 'folder'];
    const action = this.#action(event);
    for (const key of Object.keys(this.#fields)) {
      const owners = KINDS.flatMap(([kind, keys]) => (keys.includes(key) ? kind : []));
      if (owners.length > 0 && !owners.some((kind) => this.#has(kind)))
        throw this.#fault(key, `It applies to ${either(owners)}, which this trigger does not have.`);
    }
    const when = this.#has('when') ? this.#expression('when', this.#fields.when, event, 'boolean') : undefined;
    return { name: this.name, source, when, action };
  }

  #fault(key: string | undefined, message: string): SocietyError {
    return triggerFault(this.name, key, message);
  }

  #has(key: string): boolean {
    return Object.hasOwn(this.#fields, key);
  }

  #oneOf<const Key extends string>(keys: Key[], why = ''): Key {
    const [key, another] = keys.filter((one) => this.#has(one));
    if (!key) throw this.#fault(undefined, `${why}Give ${either(keys)}.`);
    if (another) throw this.#fault(undefined, `"${key}" and "${another}" cannot both be set. Remove one.`);
    return key;
  }

  #text(key: string, value = this.#fields[key]): string {
    if (typeof value === 'string' && value.trim() !== '') return value.trim();
    const hint = typeof value === 'object' ? ' Put text that starts with a bracket, or holds ": ", in quotes.' : '';
    throw this.#fault(key, `Give one piece of text.${hint}`);
  }

  #path(key: string): string {
    return resolve(this.folder, withHomeFolder(this.#text(key)));
  }

  #expression(key: string, written: unknown, event: ValueSchema, expected: 'boolean' | 'any' = 'any'): string {
    const source = this.#text(key, written);
    const fault = faultOfExpression(source, event, expected);
    if (fault) throw this.#fault(key, fault);
    return source;
  }

  #expressions(key: string, event: ValueSchema): Expressions {
    const written = this.#fields[key] ?? {};
    if (!isFields(written)) throw this.#fault(key, 'Give an expression for each name, such as "kind: event.type".');
    return Object.fromEntries(
      Object.entries(written).map(([name, source]) => [name, this.#expression(`${key}.${name}`, source, event)]),
    );
  }

  #webhook(): WebhookSource {
    const scheme = SCHEMES.find((known) => known === this.#fields.webhook);
    if (!scheme) throw this.#fault('webhook', `Give ${either(SCHEMES)}, for the way in which the sender signs.`);
    if (this.#oneOf(['secret-env', 'secret-file'], 'A webhook needs a secret. ') === 'secret-file')
      return { is: 'webhook', scheme, secret: { file: this.#path('secret-file') } };
    const variable = this.#text('secret-env');
    // Upper case only, so that a secret which was pasted here is not quoted as the name of a missing variable.
    if (!/^[A-Z_][A-Z\d_]*$/.test(variable))
      throw this.#fault('secret-env', 'Give the name of a variable in upper case, such as WEBHOOK_SECRET.');
    return { is: 'webhook', scheme, secret: { variable } };
  }

  #folder(): FolderSource {
    const { pattern = '*', existing = false } = this.#fields;
    const patterns = [pattern].flat().map((one) => this.#text('pattern', one).replace(/^(!?)\.\//, '$1/'));
    if (patterns.every((one) => /^[!#]/.test(one)))
      throw this.#fault('pattern', 'No file would match. Start with the files to take, such as "*".');
    if (patterns.some((one) => /\{.*,.*\}|,\s*\*/.test(one)))
      throw this.#fault('pattern', 'Give several patterns as a list, such as ["*.csv", "*.tsv"].');
    const settleMs = this.#has('settle') ? parseDuration(this.#text('settle')) : DEFAULT_SETTLE_MS;
    if (settleMs === undefined || settleMs < MIN_SETTLE_MS)
      throw this.#fault('settle', `Give a time of at least ${MIN_SETTLE_MS}ms with its unit, ${DURATION_FORMS}.`);
    if (typeof existing !== 'boolean') throw this.#fault('existing', 'Give true or false.');
    return { is: 'folder', path: this.#path('folder'), patterns, settleMs, firesExisting: existing };
  }

  #action(event: ValueSchema): ActionConfig {
    const is = this.#oneOf(['summon', 'run-mission', 'signal']);
    if (is === 'run-mission') return { is, mission: this.#text(is), args: this.#expressions('args', event) };
    if (is === 'summon') {
      const room = this.#has('room') ? this.#text('room') : undefined;
      if (room && looksLikeInvite(room))
        throw this.#fault('room', 'Give the name or ID of a room. An invite goes under the top-level "room".');
      return { is, file: this.#path(is), room, args: this.#expressions('args', event) };
    }
    const name = this.#text(is);
    if (name.length > LIMITS.nameChars) throw this.#fault(is, `Give a name of up to ${LIMITS.nameChars} characters.`);
    const signal = { is, name, to: this.#recipient(event) };
    const { data } = this.#fields;
    if (data === undefined) return signal;
    return {
      ...signal,
      data: isFields(data) ? this.#expressions('data', event) : this.#expression('data', data, event),
    };
  }

  #recipient(event: ValueSchema): Recipient {
    const key = this.#oneOf(['mission', 'chain', 'match'], 'A signal needs a recipient. ');
    if (key === 'mission') return { mission: this.#text(key) };
    if (key === 'chain') return { chain: this.#expression(key, this.#fields.chain, event) };
    const match = this.#expressions(key, event);
    if (Object.keys(match).length === 0) throw this.#fault(key, 'Name at least one parameter.');
    return { match };
  }
}

/** Paths start from `folder`. */
export function readTriggers(written: unknown, folder: string): TriggerConfig[] {
  const refusal = (message: string) => new SocietyError('invalid_input', `triggers: ${message}`);
  if (!isFields(written)) throw refusal('Give each trigger under its name, with its keys indented below that.');
  return Object.entries(written).map(([name, fields]) => {
    if (!NAME.test(name)) throw refusal(`"${name}" cannot be a name. Use up to 64 letters, digits, "-" and "_".`);
    if (!isFields(fields)) throw triggerFault(name, undefined, "Indent a trigger's keys below its name.");
    return new TriggerReader(name, fields, folder).read();
  });
}
