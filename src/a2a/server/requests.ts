/** The parameters of each method. The SDK's readers turn a wrong type into some value, so the types are checked first. */
import { Message, TaskState, taskStateFromJSON } from '@a2a-js/sdk';
import { z } from 'zod';
import { isFields } from '../../input/data.js';
import { nameSchema } from '../../rules/chain/plan.js';
import { SERVER_LIMITS } from './limits.js';

/** ProtoJSON also allows a field's name in snake case, and null for one that is not set. Unknown fields are ignored. */
function proto<Shape extends z.ZodRawShape>(shape: Shape) {
  const camel = (name: string): string => name.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
  const normal = (fields: object): object =>
    Object.fromEntries(
      Object.entries(fields).flatMap(([name, value]) => (value === null ? [] : [[camel(name), value]])),
    );
  return z.preprocess((given) => (isFields(given) ? normal(given) : given), z.object(shape));
}

const id = z.string().max(SERVER_LIMITS.idChars);
const count = z.preprocess(
  (given) => (typeof given === 'string' && /^\d+$/.test(given) ? Number(given) : given),
  z.int().min(0),
);
const metadata = z.object({ skill: z.string().optional() }).optional();

const isBase64 = (text: string): boolean => {
  const digits = text.replace(/={1,2}$/, '');
  return !/[^\w+/-]/.test(digits) && digits.length % 4 !== 1;
};

const part = proto({
  text: z.string().optional(),
  raw: z.string().refine(isBase64, 'must be base64').optional(),
  url: z.string().optional(),
  data: z.unknown().optional(),
  filename: z.string().max(4_096).optional(),
  mediaType: z.literal('').or(nameSchema).optional(),
}).refine(
  ({ text, raw, url, data }) => [text, raw, url, data].filter((one) => one !== undefined).length === 1,
  'must have exactly one of text, raw, url and data',
);

const message = proto({
  messageId: id.min(1, 'must not be empty'),
  role: z.literal(['ROLE_USER', 1], 'must be ROLE_USER'),
  parts: z.array(part).min(1, 'must not be empty').max(SERVER_LIMITS.partsPerMessage),
  taskId: id.optional(),
  contextId: id.optional(),
  metadata,
}).transform((checked) => Message.fromJSON(checked));

export interface SendRequest {
  message: Message;
  configuration: { historyLength?: number; returnImmediately?: boolean; taskPushNotificationConfig?: unknown };
  metadata?: { skill?: string };
}

export const sendSchema: z.ZodType<SendRequest> = proto({
  message,
  configuration: proto({
    historyLength: count.optional(),
    returnImmediately: z.boolean().optional(),
    taskPushNotificationConfig: z.unknown().optional(),
  }).default({}),
  metadata,
});

export const taskRequestSchema = proto({ id, historyLength: count.optional() });

export const listSchema = proto({
  contextId: id.optional(),
  status: z
    .union([z.string(), z.int()])
    .transform(taskStateFromJSON)
    .refine((state) => state !== TaskState.UNRECOGNIZED, 'must be a state such as TASK_STATE_WORKING')
    .optional(),
  pageSize: count.pipe(z.int().min(1).max(SERVER_LIMITS.pageSize)).default(50),
  pageToken: z
    .string()
    .regex(/^(\d{16}\.\w+)?$/, 'must be the nextPageToken of an earlier page')
    .optional(),
  historyLength: count.optional(),
  statusTimestampAfter: z.iso.datetime({ offset: true }).transform(Date.parse).optional(),
  includeArtifacts: z.boolean().default(false),
});
export type ListRequest = z.output<typeof listSchema>;
