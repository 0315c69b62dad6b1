/** Markdown as elements. No string is ever parsed as HTML, and nothing is loaded from elsewhere. */
import { Lexer, type MarkedToken, type Token } from 'marked';
import { type ComponentChildren, createContext, h, type VNode } from 'preact';
import { useContext, useMemo } from 'preact/hooks';
import { PASSAGE_LINK } from '../../../src/research/report/cited.js';
import { Prose, spelt } from '../../ui/prose.js';

/** More than this would hold the page up, so it is shown as plain text, a part at a time. */
const MAX_CHARS = 1_000_000;
/** The page and the section already use the first two heading levels. */
const HEADINGS_ABOVE = 2;

const isWebAddress = (href: string): boolean => /^https?:\/\//i.test(href) && URL.canParse(href);

/** Anything but a web address is shown as text. */
export function WebLink({ href, children }: { href: string; children: ComponentChildren }): VNode {
  if (!isWebAddress(href)) return <>{children}</>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

/** Opens the passage of the citation with that key. Only a report has one. */
export const OpenPassage = createContext<((key: string) => void) | undefined>(undefined);

export function PassageButton({ citationKey, children }: { citationKey: string; children: ComponentChildren }): VNode {
  const open = useContext(OpenPassage);
  if (!open) return <>{children}</>;
  return (
    <button type="button" class="inline citation" aria-haspopup="dialog" onClick={() => open(citationKey)}>
      {children}
    </button>
  );
}

const elementsOf = (tokens: readonly Token[]): ComponentChildren => (tokens as MarkedToken[]).map(elementOf);

function elementOf(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case 'space':
      return null;
    case 'heading':
      return h(`h${Math.min(6, token.depth + HEADINGS_ABOVE)}`, null, elementsOf(token.tokens));
    case 'paragraph':
      return <p>{elementsOf(token.tokens)}</p>;
    case 'blockquote':
    case 'strong':
    case 'em':
      return h(token.type, null, elementsOf(token.tokens));
    case 'br':
    case 'hr':
      return h(token.type, null);
    case 'list':
      return token.ordered ? (
        <ol start={Number(token.start)}>{elementsOf(token.items)}</ol>
      ) : (
        <ul>{elementsOf(token.items)}</ul>
      );
    case 'list_item':
      return <li>{elementsOf(token.tokens)}</li>;
    case 'code':
      return <Prose text={token.text} />;
    case 'codespan':
      return <code>{spelt(token.text)}</code>;
    case 'link':
      if (token.href.startsWith(PASSAGE_LINK))
        return (
          <PassageButton citationKey={token.href.slice(PASSAGE_LINK.length)}>{elementsOf(token.tokens)}</PassageButton>
        );
      // A page cannot open a file, whose link has no scheme, so it shows the words that say where the passage stands.
      if (!token.href.includes(':')) return <cite>{elementsOf(token.tokens)}</cite>;
      return isWebAddress(token.href) ? (
        <WebLink href={token.href}>{elementsOf(token.tokens)}</WebLink>
      ) : (
        spelt(token.raw)
      );
    case 'text':
      return token.tokens ? elementsOf(token.tokens) : spelt(token.text);
    case 'escape':
      return token.text;
    default:
      // Anything else, including images and raw HTML, is shown as text.
      return spelt(token.raw);
  }
}

export function Markdown({ text }: { text: string }): VNode {
  const content = useMemo(
    // GitHub's dialect would make a link of any address that an agent wrote.
    () => (text.length > MAX_CHARS ? <Prose text={text} /> : elementsOf(Lexer.lex(text, { gfm: false }))),
    [text],
  );
  return <div class="markdown">{content}</div>;
}
