/** Artifacts as callers give them, as a node takes them, and as it shows them. */
import { z } from 'zod';
import { FILE_KINDS } from '../protocol/content.js';
import { exactlyOneOf, keywords } from '../protocol/keywords.js';
import { LIMITS } from '../protocol/limits.js';
import { nameSchema } from '../rules/chain/plan.js';

export const artifactSchema = z.object({
  artifact_type: z.string(),
  cid: z.string(),
  size: z.number(),
  name: z.string().optional(),
  media_type: z.string().optional(),
  kind: z.enum(FILE_KINDS).optional().describe('Left out for text. Write a file or folder out with saveArtifact.'),
  content: z.string().optional().describe('Of text. In a chain, left out above 64 KiB: fetch it with getArtifact.'),
});
export type Artifact = z.infer<typeof artifactSchema>;

const described = {
  artifact_type: nameSchema,
  name: z.string().min(1).max(LIMITS.fileNameBytes).optional().describe("Its file's name."),
  media_type: nameSchema.optional().describe('Such as image/png.'),
};

const hasOne = (...sources: unknown[]): boolean => sources.filter((source) => source !== undefined).length === 1;

/** It has no `path`, so that no client, command or model can have a node open one. */
export const submittedArtifactSchema = z
  .strictObject({
    ...described,
    content: z.string().optional().describe('Text.'),
    upload: z.string().max(LIMITS.nameChars).optional().describe('In place of content: what uploadFile answered.'),
  })
  .refine(({ content, upload }) => hasOne(content, upload), {
    path: ['content'],
    error: 'is required, or else a file',
  })
  .register(keywords, exactlyOneOf('content', 'upload'));
export type SubmittedArtifact = z.infer<typeof submittedArtifactSchema>;

/** What the caller's own process turns into the above. */
export const givenArtifactSchema = z
  .strictObject({
    ...described,
    content: z.union([z.string(), z.instanceof(Uint8Array)]).optional(),
    path: z.string().min(1).optional(),
  })
  .refine(({ content, path }) => hasOne(content, path), 'give either content or path');

/** The same where a result is JSON. */
export const artifactsInJsonSchema = z
  .array(
    z.strictObject({
      ...described,
      content: z.string().optional().describe('Text.'),
      path: z.string().optional().describe('In place of content: a file or folder.'),
    }),
  )
  .default([]);

export interface ArtifactInput {
  artifact_type: string;
  /** By default, the last part of `path`. */
  name?: string;
  media_type?: string;
  content?: string | Uint8Array;
  /** In place of `content`: a file or folder, which this process reads. */
  path?: string;
}

export const uploadedSchema = z.object({
  upload: z.string().describe("For an artifact's upload field, within an hour."),
  cid: z.string(),
  size: z.number(),
});
