/** The daemon words a fault in a call's input as `path: what is wrong`, and joins several with semicolons. */

/** The label of each field of a form, by the path of the input that it fills. */
export type Labels = ReadonlyMap<string, string>;

export interface Faults {
  /** By label. */
  ofFields: ReadonlyMap<string, string>;
  /** What concerns no one field. */
  rest?: string;
}

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"`;
const PATH = String.raw`[\w$-]+(?:\.[\w$-]+)*`;
const FAULT = new RegExp(`(?:${QUOTED}|(?!; ${PATH}: ).)+|; `, 'gs');
const NAMED = new RegExp(`^(${PATH}): (.*)$`, 's');
const MENTION = new RegExp(`${QUOTED}|${PATH}`, 'g');

/** The field for this path, or else for the nearest path above it. */
function labelAt(labels: Labels, path: string): string | undefined {
  return labels.get(path) ?? (path.includes('.') ? labelAt(labels, path.replace(/\.[^.]*$/, '')) : undefined);
}

/** Only names such as `maxCycles` are replaced. A plain word such as "goal" reads well as it is. */
function withLabels(text: string, labels: Labels): string {
  return text.replace(MENTION, (word) => {
    if (!/^[a-z]+[A-Z_.]/.test(word)) return word;
    const [, label] = [...labels].find(([path]) => path === word || path.endsWith(`.${word}`)) ?? [];
    return label ? `“${label}”` : word;
  });
}

export function faultsIn(message: string, labels: Labels): Faults {
  const ofFields = new Map<string, string>();
  const rest: string[] = [];
  for (const fault of message.match(FAULT)?.filter((part) => part !== '; ') ?? []) {
    const [, path = '', text = ''] = NAMED.exec(fault) ?? [];
    const label = labelAt(labels, path);
    if (label === undefined) rest.push(withLabels(fault, labels));
    else if (!ofFields.has(label))
      ofFields.set(label, `${label}: ${withLabels(text, labels).replace(/(?<![.?])$/, '.')}`);
  }
  return { ofFields, rest: rest.join('; ') || undefined };
}
