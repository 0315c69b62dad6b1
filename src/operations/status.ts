/** A node's status: its rooms, peers and leaders. */
import { z } from 'zod';
import { stuckWorkSchema } from './upkeep.js';

export const roomSchema = z.object({
  room_id: z.string(),
  name: z.string(),
  kind: z.enum(['open', 'private']),
  default: z.boolean(),
  peers: z.number().describe('How many other members are live.'),
});
export type Room = z.infer<typeof roomSchema>;

export const peerSchema = z.object({
  did: z.string(),
  name: z.string(),
  version: z.string().optional().describe('Of its release. Left out by one that is too old to say.'),
  features: z.array(z.string()).describe('Those of its release. With none, it must upgrade.'),
  capabilities: z.array(z.string()),
  concurrency: z.number().describe('How many steps it runs at once unprompted; 0 if it has no worker.'),
  holding: z.number(),
  reputation: z.number(),
  rooms: z.array(z.string()),
});
export type Peer = z.infer<typeof peerSchema>;

export const leadershipSchema = z.object({
  id: z.string().describe('Of a chain or mission.'),
  leader: z.string(),
  term: z.number().describe('It rises with each election.'),
  voters: z.array(z.string()),
  majority: z.boolean().describe('Whether a majority of the voters is in reach of this node.'),
});
export type Leadership = z.infer<typeof leadershipSchema>;

export const statusSchema = z.object({
  did: z.string(),
  name: z.string(),
  capabilities: z.array(z.string()),
  addresses: z.array(z.string()),
  rooms: z.array(roomSchema),
  active_chains: z.number(),
  leaders: z.array(leadershipSchema).describe('For each unfinished chain and mission.'),
  concurrency: z.number(),
  holding: z.array(z.object({ chain_id: z.string(), step_id: z.string() })),
  queued: z.number().describe('Acts that wait for an absent leader.'),
  draining: z.boolean().describe('Whether it takes no new steps, because it is about to stop.'),
  stuck: z.array(stuckWorkSchema).describe('Work that will not move until somebody acts or comes back.'),
  problems: z.array(z.string()).describe('Forks, quarantined logs, and rooms that have shut this node out.'),
});
export type NodeStatus = z.infer<typeof statusSchema>;
