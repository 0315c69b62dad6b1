/** What an act can ask of a leader. */

import { z } from 'zod';
import { countSchema, hashSchema, safeParse } from './codec.js';
import {
  type Attachment,
  artifactRefSchema,
  attachmentsOf,
  type BlobRef,
  type Content,
  contentSchema,
  isEager,
  valueContentSchema,
} from './content.js';
import { LIMITS } from './limits.js';
import { attachmentsOfTranscript, transcriptSchema } from './output.js';
import { attachmentsOfWorkspace, workspaceSchema } from './workspace.js';

export const DECISIONS = ['approve', 'reject', 'request_revision'] as const;

const name = z.string().max(LIMITS.nameChars);
const stepId = z.string().max(2 * LIMITS.stepIdChars);
const reason = z.string().max(LIMITS.reasonChars).optional();

export const capabilitiesSchema = z.array(name).max(LIMITS.capabilities);

/** Grants of a step are numbered from 1. Naming one fences the act: it means nothing to any other grant. */
const answering = { step: stepId, grant: countSchema };

/** What an attempt used up, as its agent reports it. `cost` is in US dollars. */
export const usageShape = { cost: z.number().min(0).max(1e12).optional(), tokens: z.int().min(0).max(1e12).optional() };

export const MEASURES = ['cost', 'tokens'] as const;
export type Measure = (typeof MEASURES)[number];
export type Usage = { readonly [M in Measure]?: number };

/** Two branches of a log can give one agent the same grant with other inputs, so a result also says when its grant was made. */
const delivering = { ...answering, started_at: countSchema.optional() };

const questionText = z.string().min(1).max(LIMITS.questionChars);

/** `occurrence` tells apart the times that a step asks the same thing. */
const askedSchema = z.object({
  question: questionText,
  choices: z.array(name.min(1)).min(1).max(LIMITS.choices).optional(),
  occurrence: countSchema.min(1),
});
export type Asked = z.infer<typeof askedSchema>;

/** All that a question's ID stands for. `inputs` is the digest of the step's inputs. */
export const questionShape = { step: stepId, inputs: hashSchema, ...askedSchema.shape };

export const intentSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('claim'),
    capabilities: capabilitiesSchema,
    boot: name,
    /** A claim asks for one step, at once or never. Only logs of the first release hold standing ones, which ask for any. */
    standing: z.boolean(),
    step: stepId.optional(),
    except: z.array(stepId).optional(),
  }),
  z.object({ type: z.literal('start'), ...answering }),
  z.object({
    type: z.literal('submit'),
    ...delivering,
    status: z.enum(['completed', 'failed', 'needs_input']),
    asks: askedSchema.optional(),
    memo: contentSchema,
    artifacts: z.array(artifactRefSchema).max(LIMITS.artifactsPerResult),
    /** JSON: cards, hypotheses and the like, which count once the result is accepted. */
    findings: contentSchema.optional(),
    output: valueContentSchema.optional(),
    /** For a step that expands: its children, in the form in which a plan is stored. */
    steps: valueContentSchema.optional(),
    transcript: transcriptSchema.optional(),
    ...usageShape,
  }),
  z.object({
    type: z.literal('review'),
    ...delivering,
    /** The digest of the work that was judged, so that the verdict cannot be put to other work. */
    inputs: hashSchema,
    decision: z.enum(DECISIONS),
    feedback: contentSchema,
    subjects: z.array(stepId).optional(),
    transcript: transcriptSchema.optional(),
    ...usageShape,
  }),
  /** For an attempt that has ended with no result to carry it. */
  z.object({ type: z.literal('transcript'), ...delivering, transcript: transcriptSchema }),
  z.object({ type: z.literal('release'), ...answering, cause: z.enum(['unwanted', 'released', 'restarted', 'lost']) }),
  z.object({
    type: z.literal('ask'),
    ...answering,
    action: name,
    details: contentSchema,
    occurrence: countSchema.min(1),
  }),
  z.object({ type: z.literal('approve'), approval: name }),
  z.object({ type: z.literal('deny'), approval: name, reason }),
  z.object({ type: z.literal('question'), ...answering, asks: askedSchema }),
  /** It repeats its question, so that it also stands on a branch of the log on which that has yet to be asked. */
  z.object({ type: z.literal('answer'), ...questionShape, answer: questionText }),
  z.object({ type: z.literal('cancel'), reason }),
  z.object({ type: z.literal('retry'), ...answering }),
  z.object({ type: z.literal('skip'), ...answering }),
  z.object({ type: z.literal('signal'), name, data: valueContentSchema.optional(), key: name.optional() }),

  z.object({ type: z.literal('pause') }),
  z.object({ type: z.literal('resume') }),
  z.object({ type: z.literal('complete'), reason }),
  /** Asks for a cycle. A second with the same key changes nothing. */
  z.object({ type: z.literal('run'), key: name, args: valueContentSchema.optional() }),
  /** New terms for a mission. The rules read the fields that name no blob. */
  z.object({
    type: z.literal('update'),
    changes: z.looseObject({
      plan: contentSchema.optional(),
      params: contentSchema.nullish(),
      args: valueContentSchema.nullish(),
      workspace: workspaceSchema.nullish(),
      hypotheses: contentSchema.optional(),
    }),
  }),
  /** With no window, the mission may work at any time. */
  z.object({ type: z.literal('window'), window: z.unknown().optional() }),
  /** What an attempt used, when it has no result that counts. One in a cycle is reported to the mission. */
  z.object({ type: z.literal('usage'), cycle: countSchema.min(1).optional(), ...answering, ...usageShape }),
]);

export type Intent = z.infer<typeof intentSchema>;
export type IntentOf<Type extends Intent['type']> = Extract<Intent, { type: Type }>;

/** An act's intent, if it says what an attempt used. */
export function reportIn(given: Record<string, unknown>): IntentOf<'submit' | 'review' | 'usage'> | undefined {
  const intent = (given.cost ?? given.tokens) === undefined ? undefined : safeParse(intentSchema, given).data;
  return intent?.type === 'submit' || intent?.type === 'review' || intent?.type === 'usage' ? intent : undefined;
}

/** Whether it can make a failed chain run again. */
export const mayRevive = ({ type }: { type: string }): boolean => type === 'retry' || type === 'skip';

type ResultContents = { artifacts: readonly BlobRef[] } & {
  [Field in 'memo' | 'findings' | 'citations' | 'output' | 'steps']?: Content;
};

export function attachmentsOfResult({
  memo,
  findings,
  citations,
  output,
  steps,
  artifacts,
}: ResultContents): Attachment[] {
  return [
    ...attachmentsOf(memo, findings, citations, output, steps),
    ...artifacts.map(({ cid, size }) => (isEager({ cid, size }) ? { cid, size } : { cid, size, lazy: true as const })),
  ];
}

export const attachmentsOfChanges = ({
  plan,
  params,
  args,
  workspace,
  hypotheses,
}: IntentOf<'update'>['changes']): Attachment[] => [
  ...attachmentsOf(plan, params ?? undefined, args ?? undefined, hypotheses),
  ...attachmentsOfWorkspace(workspace),
];

/** The blobs that a leader must hold before it commits an intent. */
export function attachmentsOfIntent(intent: Intent): Attachment[] {
  switch (intent.type) {
    case 'submit':
      return [...attachmentsOfResult(intent), ...attachmentsOfTranscript(intent.transcript)];
    case 'transcript':
      return attachmentsOfTranscript(intent.transcript);
    case 'signal':
      return attachmentsOf(intent.data);
    case 'run':
      return attachmentsOf(intent.args);
    case 'update':
      return attachmentsOfChanges(intent.changes);
    case 'review':
      return [...attachmentsOf(intent.feedback), ...attachmentsOfTranscript(intent.transcript)];
    case 'ask':
      return attachmentsOf(intent.details);
    default:
      return [];
  }
}
