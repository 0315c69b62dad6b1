/** The flags with which `start` and `research` choose the embedder and the judge. */
import { Option } from 'commander';

export interface MeaningFlags {
  embedder?: string;
  judge?: string;
}

export const embedderOption = (): Option =>
  new Option(
    '--embedder <name>',
    'what searches by meaning: local, none, openai:ID, ollama:ID or URL#ID (default: local, once pulled)',
  );

export const judgeOption = (): Option =>
  new Option(
    '--judge <name>',
    'what weighs evidence: local, none, or a name as for --model (default: --model, or else local, once pulled)',
  );

/** A config file may say `false`, as a program does. */
const choiceOf = (typed: string | undefined) => (typed === 'none' || typed === 'false' ? false : typed);

export const meaningOptionsOf = ({ embedder, judge }: MeaningFlags) =>
  ({ embedder: choiceOf(embedder), judge: choiceOf(judge) }) as const;

/** The same flags again, for a daemon that another command starts. */
export function meaningArgs({ embedder, judge }: MeaningFlags): string[] {
  return Object.entries({ embedder, judge }).flatMap(([flag, value]) =>
    value === undefined ? [] : `--${flag}=${value}`,
  );
}
