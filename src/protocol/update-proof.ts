import { z } from 'zod';
import { signedSchema } from './signed.js';
import { replacementSchema } from './statements.js';

/** A mission's doc keeps each update as it was signed, so that it can be checked after its commit has been pruned. */
export const updateProofSchema = z.object({ act: signedSchema, replacements: z.array(replacementSchema) });
export type UpdateProof = z.infer<typeof updateProofSchema>;
