/** What `society-node research` is to run. All that can be checked without a daemon is checked here. */
import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import { SocietyError } from '../../errors.js';
import { missionFields } from '../../input/mission.js';
import type { SourceName } from '../../mission-kinds/research.js';
import { parseInput } from '../../operations/parse.js';
import { OPERATIONS } from '../../operations/table.js';
import { type ContainmentFlags, commandArgs } from '../containment-flags.js';
import type { MissionSpec } from '../mission/spec.js';
import { type ModelFlags, modelArgs, modelPlanOf } from '../model-flags.js';
import { type MeaningFlags, meaningArgs } from '../models/flags.js';
import { sampleDocuments } from './documents.js';
import { ONLINE_SOURCES, type QuestionFlags, type SourceFlags, sourceArgs } from './flags.js';
import { requireAnyAnswer } from './source-checks.js';

export interface ResearchFlags extends SourceFlags, QuestionFlags, ModelFlags, MeaningFlags, ContainmentFlags {
  cycles: number;
  hypothesis?: string[];
  template?: string;
  bibtex?: string;
  exec?: string;
  cwd?: string;
  dashboard?: boolean;
}

export interface ResearchPlan {
  spec: MissionSpec;
  /** For each daemon. */
  args: string[];
  /** Where it will search, for a person to read. */
  places: string[];
}

function refuse(message: string): never {
  throw new SocietyError('invalid_input', message);
}

/** With only a folder named, nothing about the question leaves the machine. */
function sourcesOf({ source = [], files, sourceUrl = {} }: ResearchFlags): SourceName[] {
  if (source.includes('files') && files === undefined) refuse('--source files needs a folder. Add --files FOLDER.');
  const named: SourceName[] = files === undefined ? source : ['files', ...source];
  const sources = named.length > 0 ? [...new Set(named)] : ONLINE_SOURCES;
  const unused = ONLINE_SOURCES.find((name) => name in sourceUrl && !sources.includes(name));
  if (unused) refuse(`--source-url names ${unused}, which is not searched. Add --source ${unused}.`);
  return sources;
}

function writerArgs(flags: ResearchFlags): string[] {
  const { cwd } = flags;
  const writer = [...(modelPlanOf(flags) ? modelArgs(flags) : []), ...commandArgs(flags)];
  if (cwd === undefined) return writer;
  if (writer.length === 0) refuse('--cwd applies to --exec or --model, and neither was given.');
  return [...writer, `--cwd=${cwd}`];
}

function requirePlaceFor(file: string): void {
  const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;
  if (file === '' || isFolder(file) || !isFolder(dirname(file)))
    refuse(`--bibtex: "${file}" cannot be written. Name a file in a folder that exists.`);
}

export async function planResearch(question: string, flags: ResearchFlags, signal: AbortSignal): Promise<ResearchPlan> {
  const { files, query, since, cycles, template, hypothesis, bibtex } = flags;
  const sources = sourcesOf(flags);
  const spec = parseInput(
    OPERATIONS.createMission.input,
    missionFields({
      goal: question,
      template,
      hypotheses: hypothesis,
      researchPolicy: { sources, queries: query, since },
      maxCycles: cycles,
      cadence: { intervalMs: 1 },
      // Under any other policy, a step that is out of retries would wait for an answer.
      policy: 'autonomous',
    }),
  );
  const args = ['--research', '--research-agents=1', ...sourceArgs(flags), ...writerArgs(flags), ...meaningArgs(flags)];
  if (bibtex !== undefined) requirePlaceFor(bibtex);
  if (files !== undefined) await sampleDocuments(files, 1);
  else
    await requireAnyAnswer(
      sources.filter((name) => name !== 'files'),
      flags,
      signal,
    );
  return { spec, args, places: sources.map((name) => (name === 'files' ? String(files) : name)) };
}
