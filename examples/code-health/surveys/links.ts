import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import type { TextFile } from '../folder.js';
import { count, list, place, quote, type Survey } from './survey.js';

/** An inline link or a definition. The target is in angle brackets, or bare with any parentheses in pairs. */
const LINK = /(?:\]\(|^ {0,3}\[[^^\]][^\]]*\]:) *(?:<([^<>]{1,500})>|((?:[^\s()<]|\([^\s()]*\)){1,500}))/g;
const FENCE = /^\s*(`{3,}|~{3,})/;
const HAS_SCHEME = /^([a-z][\w+.-]*:|\/\/)/i;

function* linksIn({ lines }: TextFile): Generator<[target: string, lineIndex: number]> {
  let openFence: string | undefined;
  for (const [at, line] of lines.entries()) {
    const fence = FENCE.exec(line)?.[1];
    if (openFence) openFence = fence?.startsWith(openFence) ? undefined : openFence;
    else if (fence) openFence = fence;
    else {
      for (const [, bracketed, bare] of line.replace(/`[^`]*`/g, '').matchAll(LINK)) {
        const target = (bracketed ?? bare ?? '').replace(/[#?].*/, '');
        if (target && !HAS_SCHEME.test(target)) yield [target, at];
      }
    }
  }
}

export const links: Survey = {
  id: 'links',
  title: 'Broken links',
  description: 'Check that each link from a Markdown page to a file leads somewhere.',
  claims({ root, files }) {
    const found = files
      .filter(({ path }) => /\.(md|markdown)$/i.test(path))
      .flatMap((file) => [...linksIn(file)].map(([target, at]) => ({ path: file.path, target, at })));
    const broken = found.filter(
      ({ path, target }) => !existsSync(join(root, target.startsWith('/') ? '' : dirname(path), percentDecode(target))),
    );
    return [
      `${count(broken.length, 'broken link')} among ${found.length} from Markdown pages to files.`,
      ...list(broken.map(({ path, target, at }) => `${place(path, at)} links to ${quote(target)}`)),
    ];
  },
};
