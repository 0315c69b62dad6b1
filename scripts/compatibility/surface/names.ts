/** Names that programs spell as text, and that no schema or type lists. */
import { readdirSync, readFileSync } from 'node:fs';
import { ERROR_CODES } from '../../../src/errors.js';
import { ALL_TEMPLATES } from '../../../src/research/templates.js';
import type { Fact } from './surface.js';

const SRC = new URL('../../../src/', import.meta.url);

/** `env.NAME`, or a name in quotes that is read later. */
const VARIABLE =
  /\benv\.([A-Z]\w+_\w+)|'([A-Z][A-Z\d]+_\w*(?:KEY|TOKEN|URL|HOST|EMAIL|MAILTO)|SOCIETY_\w+)'|\b(SOCIETY_\w+)[:=]/g;

function variables(): string[] {
  const paths = readdirSync(SRC, { recursive: true, encoding: 'utf8' }).filter((path) => path.endsWith('.ts'));
  return paths.flatMap((path) =>
    [...readFileSync(new URL(path, SRC), 'utf8').matchAll(VARIABLE)].map(([, ...names]) => names.join('')),
  );
}

export function factsOfNames(): Fact[] {
  const lists = {
    'error codes': ERROR_CODES,
    'environment variables': variables(),
    ...Object.fromEntries(
      ALL_TEMPLATES.map(({ name, steps }) => [`template ${name}`, steps.map(({ step_id }) => `${step_id}`)]),
    ),
  };
  return Object.entries(lists).flatMap(([subject, names]) => names.map((name): Fact => [subject, name]));
}
