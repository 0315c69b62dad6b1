/** A file or pasted text, in JSON or YAML, with or without a Markdown fence around it. */
import { faultAt, type Source } from './data.js';
import { parseJson } from './json.js';
import { parseYaml } from './yaml.js';

const OPENING_FENCE = /^([ \t]*(?:`{3,}|~{3,})).*/;
const LOOKS_LIKE_JSON = /^\s*(?:\/[/*]|[[{][\s[{]*(?:["/]|$))/;

/** The fence's lines are emptied rather than removed, so that a fault keeps its line number. */
function withoutFence(source: Source): Source {
  const start = source.text.lastIndexOf('\n', source.text.search(/\S/)) + 1;
  const [opening, fence] = OPENING_FENCE.exec(source.text.slice(start)) ?? [];
  if (!opening || !fence) return source;
  const body = source.text.slice(start + opening.length).trimEnd();
  if (!body.endsWith(`\n${fence}`)) {
    throw faultAt(source, start, 'the last line does not close this Markdown fence', 'Is the file cut short?');
  }
  return { ...source, text: source.text.slice(0, start) + body.slice(0, -fence.length) };
}

/** Unless `isJson`, the text may be either: YAML covers plain JSON, but not JSON's comments. */
export function parseDocument(given: Source, isJson = false): unknown {
  const source = withoutFence({ ...given, text: given.text.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n') });
  if (isJson) return parseJson(source);
  if (!LOOKS_LIKE_JSON.test(source.text)) return parseYaml(source);
  try {
    return parseJson(source);
  } catch (jsonFault) {
    try {
      return parseYaml(source);
    } catch {
      throw jsonFault;
    }
  }
}
