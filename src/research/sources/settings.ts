/** Where a node's sources are and how it reaches them. None of this is ever part of a mission. */
import { z } from 'zod';
import type { SourceName } from '../../mission-kinds/research.js';

export type ServiceName = Exclude<SourceName, 'files'>;

const HOUR_MS = 3_600_000;
const millisecondsSchema = z.number().min(0).max(HOUR_MS);

const baseUrlSchema = z
  .url({ protocol: /^https?$/, error: 'must be an http or https URL', abort: true })
  .refine((url) => !new URL(url).username && !new URL(url).password, 'must not hold a user name or password');

export const serviceSettingsSchema = z.strictObject({
  baseUrl: baseUrlSchema.optional(),
  apiKey: z.string().trim().optional(),
  contact: z.string().trim().optional().describe('An email address at which the service can reach you.'),
  intervalMs: millisecondsSchema.optional().describe("Between requests. Default: the service's pace; 0 on loopback."),
  timeoutMs: millisecondsSchema.min(1).optional().describe('For one request and its reply.'),
  retries: z.int().min(0).max(10).optional(),
  retryDelayMs: millisecondsSchema.optional().describe('Before the first retry. It doubles each time.'),
});
export type ServiceSettings = z.infer<typeof serviceSettingsSchema>;

export const filesSettingsSchema = z.strictObject({ path: z.string().min(1, 'must name a folder') });
export type FilesSettings = z.infer<typeof filesSettingsSchema>;

export const sourceSettingsSchema = z.strictObject({
  arxiv: serviceSettingsSchema.optional(),
  pubmed: serviceSettingsSchema.optional(),
  crossref: serviceSettingsSchema.optional(),
  'semantic-scholar': serviceSettingsSchema.optional(),
  files: filesSettingsSchema.optional(),
});
export type SourceSettings = z.infer<typeof sourceSettingsSchema>;

const VARIABLES: Record<ServiceName, { apiKey: string[]; contact: string[] }> = {
  arxiv: { apiKey: [], contact: [] },
  pubmed: { apiKey: ['NCBI_API_KEY', 'PUBMED_API_KEY'], contact: ['NCBI_EMAIL'] },
  crossref: { apiKey: ['CROSSREF_API_KEY'], contact: ['CROSSREF_MAILTO'] },
  'semantic-scholar': { apiKey: ['SEMANTIC_SCHOLAR_API_KEY', 'S2_API_KEY'], contact: [] },
};

const firstSet = (names: string[]): string | undefined => names.map((name) => process.env[name]?.trim()).find(Boolean);

export function withEnvironment(name: ServiceName, settings: ServiceSettings): ServiceSettings {
  return {
    ...settings,
    apiKey: settings.apiKey || firstSet(VARIABLES[name].apiKey),
    contact: settings.contact || firstSet([...VARIABLES[name].contact, 'SOCIETY_CONTACT']),
  };
}
