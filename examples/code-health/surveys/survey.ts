import type { Folder } from '../folder.js';

const FINDINGS_SHOWN = 10;
const QUOTE_CHARS = 120;

export interface Survey {
  /** Its step's ID. */
  id: string;
  title: string;
  description: string;
  /** Lines of Markdown, each a claim that a reviewer can check. The first sums up the rest. */
  claims(folder: Folder): string[];
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en-US')} ${noun}${amount === 1 ? '' : 's'}`;
}

/** A code span on one line, whatever a file's name or contents hold. */
export function code(text: string): string {
  const printable = text.toWellFormed().replace(/\p{Cc}/gu, (control) => encodeURIComponent(control));
  const longestRun = (printable.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
  const fence = '`'.repeat(longestRun + 1);
  return longestRun === 0 ? `\`${printable}\`` : `${fence} ${printable} ${fence}`;
}

export function quote(line: string): string {
  const text = line.trim().replaceAll('\t', ' ');
  return code(text.length > QUOTE_CHARS ? `${text.slice(0, QUOTE_CHARS)}…` : text);
}

export function place(path: string, lineIndex: number): string {
  return code(`${path}:${lineIndex + 1}`);
}

export function list(findings: string[]): string[] {
  const rest = findings.length - FINDINGS_SHOWN;
  const shown = [
    ...findings.slice(0, FINDINGS_SHOWN),
    ...(rest > 0 ? [`and ${rest.toLocaleString('en-US')} more`] : []),
  ];
  return shown.length === 0 ? [] : ['', ...shown.map((finding) => `- ${finding}`)];
}
