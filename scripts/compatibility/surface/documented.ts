/** The names that a text shows its readers as code. */
import { readdirSync, readFileSync } from 'node:fs';
import { marked } from 'marked';

const ROOT = new URL('../../../', import.meta.url);
/** These are for people who change the project, so no program follows them. */
const NOT_FOR_USERS = ['architecture.md', 'contributing.md', 'compatibility.md', 'performance.md'];

export const wordsOf = (code: string): string[] => code.replaceAll('[no-]', '').match(/(?:--)?[A-Za-z_][\w-]*/g) ?? [];

export function namesShownIn(markdown: string): Set<string> {
  const names: string[] = [];
  marked.walkTokens(marked.lexer(markdown), (token) => {
    if (token.type === 'code' || token.type === 'codespan') names.push(...wordsOf(token.text));
  });
  return new Set(names);
}

export function documentedNames(root = ROOT): Set<string> {
  const pages = readdirSync(new URL('docs', root))
    .filter((name) => name.endsWith('.md') && !NOT_FOR_USERS.includes(name))
    .map((name) => `docs/${name}`);
  return namesShownIn(['README.md', ...pages].map((path) => readFileSync(new URL(path, root), 'utf8')).join('\n'));
}

/** Those under "Upgrading" in the changelog's first section, which covers all that changed since the last release. */
export function namesInUpgradeSteps(changelog: string): Set<string> {
  const [, latest = ''] = changelog.split(/^## /m);
  return namesShownIn(latest.split(/^### /m).find((part) => part.startsWith('Upgrading')) ?? '');
}
