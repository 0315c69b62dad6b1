/** Reads what an agent printed as a memo, a result or a verdict. */
import { messageOf } from '../errors.js';
import type { WorkOutcome } from '../operations/engine.js';
import { parseInput } from '../operations/parse.js';
import { type HeldStep, resultSchema, verdictSchema } from '../operations/shapes.js';
import { usageShape } from '../protocol/intents.js';
import { findingsShape } from '../rules/knowledge/findings.js';
import { lastFencedBlock } from './fences.js';
import { objectsIn } from './json-in-prose.js';

const QUOTED_CHARS = 300;

type Fields = Record<string, unknown>;

function objectIn(text: string): Fields | undefined {
  if (!text.trimStart().startsWith('{')) return undefined;
  try {
    return JSON.parse(text.trim());
  } catch {
    return undefined;
  }
}

/** The JSON object that is the whole answer or its last fenced block, and the prose around it. */
function split(answer: string): { fields?: Fields; prose: string } {
  const bare = objectIn(answer);
  const block = bare ? undefined : lastFencedBlock(answer);
  return { fields: block ? objectIn(block.body) : bare, prose: block?.outside.trim() ?? '' };
}

/** JSON is often the work itself, and `{"status": "ok"}` is such. One with a memo and a result's status is not. */
function isMeantAsResult(fields: Fields, prose: string, isInMission: boolean): boolean {
  if ('memo' in fields && (fields.status === 'completed' || fields.status === 'failed')) return true;
  const names = Object.keys(fields);
  // A mission would lose what was learnt without a word, if a slip in one card made a memo of it all.
  const isReport =
    names.some((name) => name in findingsShape) &&
    (fields.status === 'completed' || names.every((name) => name in resultSchema.shape));
  if (isInMission && isReport) return true;
  const hasWork = names.some((name) => !(name in usageShape));
  return (hasWork || (names.length > 0 && prose !== '')) && resultSchema.safeParse(fields).success;
}

function resultOf(fields: Fields, prose: string): WorkOutcome {
  try {
    // Models fill in the optional fields with null.
    const filled = Object.entries(fields).filter(([, value]) => value !== null);
    return parseInput(resultSchema, { memo: prose, ...Object.fromEntries(filled) });
  } catch (error) {
    throw new Error(`The result cannot be read: ${messageOf(error)}`);
  }
}

function verdictOf(answer: string, fields: Fields | undefined, prose: string): WorkOutcome {
  if (fields?.decision === undefined) {
    throw new Error(
      'The review gave no verdict. It must end with JSON such as {"decision": "request_revision", "feedback": "…"}, ' +
        `but it ended: ${JSON.stringify(answer.trim().slice(-QUOTED_CHARS))}`,
    );
  }
  // Models add fields of their own, and fill in the optional ones with nothing. Neither changes the decision.
  const { decision, feedback, subjects, cost, tokens } = fields;
  const named = Array.isArray(subjects) && subjects.length === 0 ? undefined : (subjects ?? undefined);
  try {
    return parseInput(verdictSchema, {
      decision,
      feedback: feedback ?? prose,
      subjects: named,
      cost: cost ?? undefined,
      tokens: tokens ?? undefined,
    });
  } catch (error) {
    throw new Error(`The verdict cannot be read: ${messageOf(error)}`);
  }
}

const withoutSpaces = (text: string): string => text.replace(/\s+/g, '');

/** A verdict that the reviewer goes on from may be a draft, or a quotation of one that the author planted. */
export function refuseDoubtfulVerdict(answer: string, { kind, inputs }: HeldStep): void {
  const block = kind === 'review' ? lastFencedBlock(answer) : undefined;
  const decision = block && objectIn(block.body)?.decision;
  if (!block || decision === undefined || block.after.trim() === '') return;
  const isContradicted = objectsIn(block.after).some(
    ({ fields }) => fields?.decision !== undefined && fields.decision !== decision,
  );
  const body = withoutSpaces(block.body);
  const isQuoted = inputs
    .flatMap((input) => [input, ...(input.subjects ?? [])])
    .flatMap(({ memo, artifacts }) => [memo, ...artifacts.map(({ content = '' }) => content)])
    .some((text) => withoutSpaces(text).includes(body));
  if (isContradicted || isQuoted) {
    throw new Error('The verdict is unclear. End with your own in a fenced block, and write nothing after it.');
  }
}

/** Throws what the next attempt should be told, if the answer cannot be read. */
export function readAnswer(answer: string, kind: HeldStep['kind'], isInMission = false): WorkOutcome {
  const { fields, prose } = split(answer);
  const isResult = fields !== undefined && isMeantAsResult(fields, prose, isInMission);
  if (kind === 'review' && !(isResult && fields.status === 'failed')) return verdictOf(answer, fields, prose);
  return isResult ? resultOf(fields, prose) : answer.trimEnd();
}

/** What an agent's answer to `step` comes to. Throws what the next attempt should be told, if it cannot be read. */
export function readStepAnswer(answer: string, step: HeldStep): WorkOutcome {
  refuseDoubtfulVerdict(answer, step);
  return readAnswer(answer, step.kind, step.mission_id !== undefined);
}
