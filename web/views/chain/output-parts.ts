/** Tells an agent's words from the lines that the daemon writes for its calls of tools. */

/** A coding agent's, as in `[execute] npm test`, with the kinds of tool that ACP names. */
const AGENT_LINE = /^\[(read|edit|delete|move|search|execute|think|fetch|switch_mode|other|thinking|failed|denied)\] /;
/** A model's, as in `> search {"query": "kelp"}`. A quotation, or npm's `> tsc`, is neither. */
const MODEL_LINE = /^> ([\w.-]+) (?:(failed): |\{[ "}])/;
const NOT_CALLS = ['thinking', 'failed', 'denied'];

export interface Part {
  /** Where it starts in the whole output, which stays the same as more comes. */
  at: number;
  text: string;
  /** For a run of tool calls: what each line is, such as a tool's name or `failed`. */
  labels?: string[];
}

export function partsOf(output: string, start: number): Part[] {
  const parts: Part[] = [];
  let at = start;
  for (const line of output.split(/(?<=\n)/)) {
    const [, tool, failed] = AGENT_LINE.exec(line) ?? MODEL_LINE.exec(line) ?? [];
    const label = failed ?? tool;
    const last = parts.at(-1);
    // Agents often send a blank message between two calls.
    if (last && (Boolean(last.labels) === Boolean(label) || line.trim() === '')) {
      last.text += line;
      if (label) last.labels?.push(label);
    } else parts.push({ at, text: line, labels: label ? [label] : undefined });
    at += line.length;
  }
  return parts;
}

/** As in "3 tool calls: read, execute" and "1 failed". */
export function summaryOf(labels: readonly string[]): { calls: string; faults: string } {
  const tools = labels.filter((label) => !NOT_CALLS.includes(label));
  const counted = `${tools.length} tool ${tools.length === 1 ? 'call' : 'calls'}: ${[...new Set(tools)].join(', ')}`;
  const faults = ['failed', 'denied'].flatMap((fault) => {
    const { length } = labels.filter((label) => label === fault);
    return length > 0 ? `${length} ${fault}` : [];
  });
  return {
    calls: tools.length > 0 ? counted : faults.length > 0 ? 'Tool calls' : 'Thinking',
    faults: faults.join(', '),
  };
}

/** Where the last lines start, of which there are at most `lines`, with at most `chars` characters in all. */
export function startOfEnd(text: string, lines: number, chars: number): number {
  const earliest = Math.max(0, text.length - chars);
  let start = text.length;
  for (let count = 0; count < lines && start > 0; count++) {
    const before = start < 2 ? 0 : text.lastIndexOf('\n', start - 2) + 1;
    if (before < earliest) return count === 0 || start - earliest > chars / 2 ? earliest : start;
    start = before;
  }
  return start;
}
