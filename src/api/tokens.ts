/**
 * A home's scoped tokens, one file each, holding a hash. The files are read at every request, so there is no copy in
 * memory that could outlast a revocation.
 */
import { hash, randomBytes, timingSafeEqual } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { z } from 'zod';
import { messageOf, SocietyError } from '../errors.js';
import { syncFolder } from '../node/adapters/home.js';
import { knownSecrets } from '../node/adapters/known-secrets.js';
import { epochMs, id } from '../operations/fields.js';
import { operation } from '../operations/operation.js';
import { SCOPES, type Scope } from '../operations/scopes.js';
import { nameSchema } from '../rules/chain/plan.js';

const ID = /^[0-9a-f]{12}$/;
const TOKEN = /^society_([0-9a-f]{12})_[\w-]{43}$/;

const grant = { scope: z.enum(SCOPES), name: nameSchema.optional().describe('What it is for.') };
const tokenSchema = z.object({ id: z.string(), ...grant, createdAt: epochMs });
const storedSchema = tokenSchema.extend({ sha256: z.string() });
export type TokenInfo = z.infer<typeof tokenSchema>;

/** Only the home's own token may call these. Otherwise a token could make another, and outlive its revocation. */
export const TOKEN_OPERATIONS = {
  createToken: operation({
    description: "A new token, which is shown only this once. It needs the home's own token.",
    input: grant,
    output: tokenSchema.extend({ token: z.string() }),
  }),
  listTokens: operation({
    description: "The tokens in force, oldest first. It needs the home's own token.",
    input: {},
    output: z.array(tokenSchema),
  }),
  revokeToken: operation({
    description: "End a token, with its passes, streams and sessions. It needs the home's own token.",
    input: { id },
    output: tokenSchema,
  }),
};

/** Digests are compared because they have equal length, so the time taken reveals nothing about the secret. */
export function isSameSecret(offered: string, secret: string): boolean {
  return timingSafeEqual(hash('sha256', offered, 'buffer'), hash('sha256', secret, 'buffer'));
}

export class Tokens {
  readonly #folder: string;
  /** Those that were added to the secrets that this process masks. */
  readonly #masked = new Set<string>();

  constructor(private readonly home: string) {
    this.#folder = join(home, 'tokens');
  }

  create({ scope, name }: { scope: Scope; name?: string }): TokenInfo & { token: string } {
    const info = { id: randomBytes(6).toString('hex'), scope, name, createdAt: Date.now() };
    const token = `society_${info.id}_${randomBytes(32).toString('base64url')}`;
    this.#change(() => {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      const text = `${JSON.stringify({ ...info, sha256: hash('sha256', token) })}\n`;
      writeFileAtomic.sync(join(this.#folder, info.id), text, { mode: 0o600 });
    });
    this.#mask(token);
    return { ...info, token };
  }

  list(): TokenInfo[] {
    let ids: string[] = [];
    try {
      ids = readdirSync(this.#folder);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw this.#unusable(error);
    }
    return ids.flatMap((one) => this.get(one) ?? []).sort((a, b) => a.createdAt - b.createdAt);
  }

  revoke(id: string): TokenInfo {
    const given = TOKEN.exec(id)?.[1] ?? id;
    const matches = given ? this.list().filter((one) => one.id.startsWith(given)) : [];
    if (matches.length > 1)
      throw new SocietyError('invalid_input', 'Several tokens have an ID that starts so. Give more of it.');
    const [info] = matches;
    // The message leaves out what was given, which may be a mistyped token.
    if (!info) throw new SocietyError('not_found', 'No token has that ID. "society-node token list" shows them.');
    this.#change(() => rmSync(join(this.#folder, info.id)));
    return info;
  }

  get(id: string): TokenInfo | undefined {
    const stored = this.#read(id);
    return stored && tokenSchema.parse(stored);
  }

  match(offered: string): TokenInfo | undefined {
    const stored = this.#read(TOKEN.exec(offered)?.[1] ?? '');
    if (!stored || !isSameSecret(hash('sha256', offered), stored.sha256)) return undefined;
    this.#mask(offered);
    return tokenSchema.parse(stored);
  }

  /** A file that is damaged admits nobody. One that cannot be read just now is an error, since it may admit later. */
  #read(id: string): z.infer<typeof storedSchema> | undefined {
    if (!ID.test(id)) return undefined;
    try {
      const { data } = storedSchema.safeParse(JSON.parse(readFileSync(join(this.#folder, id), 'utf8')));
      return data?.id === id ? data : undefined;
    } catch (error) {
      if (error instanceof SyntaxError || (error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
      throw this.#unusable(error);
    }
  }

  #change(write: () => void): void {
    try {
      write();
      syncFolder(this.#folder);
      syncFolder(this.home);
    } catch (error) {
      throw this.#unusable(error);
    }
  }

  #mask(token: string): void {
    if (!this.#masked.has(token)) knownSecrets().add(token);
    this.#masked.add(token);
  }

  #unusable(cause: unknown): SocietyError {
    const message = `Cannot use ${this.#folder} (${messageOf(cause)}). Check the disk's space and permissions.`;
    return new SocietyError('storage_failed', message, { cause });
  }
}
