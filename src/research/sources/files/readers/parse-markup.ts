import type { Document } from 'domhandler';
import { DomHandler, type Options, Parser } from 'htmlparser2';
import { unreadable } from '../content.js';

/** The parser's work for each tag grows with the depth, so a small file of unclosed tags could stall a node. */
const MAX_DEPTH = 1_000;

class BoundedHandler extends DomHandler {
  override onopentag(name: string, attributes: Record<string, string>): void {
    if (this.tagStack.length > MAX_DEPTH) throw unreadable(`its elements are nested over ${MAX_DEPTH} deep`);
    super.onopentag(name, attributes);
  }
}

export function parseMarkup(markup: string, options: Options = {}): Document {
  const handler = new BoundedHandler(undefined, options);
  new Parser(handler, options).end(markup);
  return handler.root;
}
