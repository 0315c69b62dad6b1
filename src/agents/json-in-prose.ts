/** Finds the JSON objects in text that was meant for people. */

export interface FoundObject {
  /** Unset if the text is malformed, or breaks off. */
  fields?: Record<string, unknown>;
  text: string;
}

function endOfObject(text: string, start: number): number {
  let depth = 0;
  let isInString = false;
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    if (char === '"') isInString = !isInString;
    else if (isInString) at += char === '\\' ? 1 : 0;
    else if (char === '{') depth++;
    else if (char === '}' && --depth === 0) return at + 1;
  }
  return text.length;
}

export function parsedOrNothing(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** Outermost objects only, so that a part of one that breaks off never passes for the whole. */
export function objectsIn(prose: string): FoundObject[] {
  const found: FoundObject[] = [];
  const opening = /\{\s*"/g;
  for (let match = opening.exec(prose); match; match = opening.exec(prose)) {
    opening.lastIndex = endOfObject(prose, match.index);
    const text = prose.slice(match.index, opening.lastIndex);
    found.push({ text, fields: parsedOrNothing(text) as FoundObject['fields'] });
  }
  return found;
}

/** Local reasoning models print their drafts first, and a draft is no answer. */
export function withoutThinking(answer: string): string {
  return answer.replace(/^\s*<think>[\s\S]*?(<\/think>\s*|$)/, '');
}
