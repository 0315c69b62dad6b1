import { z } from 'zod';
import { room } from './fields.js';
import { operation } from './operation.js';

export const RECOVERY_OPERATIONS = {
  recover: operation({
    description: 'Let a restored node go on without waiting for members to return later work.',
    input: {
      alone: z.literal(true).describe('Steps that were done after the backup may then run again.'),
      room: room.optional().describe('By default, every joined room.'),
    },
    output: z.object({ recovered: z.array(z.string()).describe('The chains and missions that were waiting.') }),
  }),
  checkStore: operation({
    description: 'Check every record in the store. Damage fails the call, and the node then repairs it if it can.',
    input: {},
    output: z.object({ records: z.number().describe('How many were checked.') }),
  }),
};
