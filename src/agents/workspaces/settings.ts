/** What an operator says of each repository. */
import { isAbsolute, normalize, sep } from 'node:path';
import { z } from 'zod';
import { repoNameSchema } from '../../protocol/workspace.js';

const MAX_REPOSITORIES = 50;

export const copiedPathSchema = z
  .string()
  .transform((path) => normalize(path).replace(/\/$/, ''))
  .refine(
    (path) => !isAbsolute(path) && path.split(sep).every((part) => !/^(\.{0,2}|\.git)$/i.test(part)),
    "must be a path inside the repository's folder, such as .env",
  );

const settingsSchema = z.strictObject({
  path: z.string().min(1),
  /** A shell command that prepares each worktree, such as `npm ci`. */
  setup: z.string().trim().min(1).optional(),
  /** Ignored files and folders to copy into each worktree. */
  copy: z.array(copiedPathSchema).default([]),
});

export const reposSchema = z
  .record(
    repoNameSchema,
    z.preprocess((given) => (typeof given === 'string' ? { path: given } : given), settingsSchema),
  )
  .refine((repos) => Object.keys(repos).length <= MAX_REPOSITORIES, `is limited to ${MAX_REPOSITORIES} repositories`);

/** By name, the path of a clone, alone or with what its worktrees need. */
export type Repos = Readonly<Record<string, string | { path: string; setup?: string; copy?: readonly string[] }>>;
