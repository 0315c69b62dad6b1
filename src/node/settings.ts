import { z } from 'zod';
import { didSchema } from '../identity/did.js';
import { BOUNDS, LIMITS, MIN_LEASE_MS, MIN_RETENTION_MS } from '../protocol/limits.js';
import { nameSchema } from '../rules/chain/plan.js';
import { isCommandCapability } from '../rules/swarm/commands.js';

const ownCapability = nameSchema.refine(
  (name) => !isCommandCapability(name),
  'is reserved for named commands and repositories. Name one instead, as in --command NAME=CMD or --repo NAME=PATH',
);

/** How a node behaves, whatever it runs on. */
export const settingsSchema = z.strictObject({
  name: nameSchema.optional(),
  capabilities: z.array(ownCapability).max(LIMITS.capabilities).default([]),
  /** Addresses to dial, and to redial for as long as the node runs. */
  peers: z.array(z.string()).default([]),
  /** Names or invites. The first becomes the default room. A node that is in none makes a private room of its own. */
  rooms: z.array(z.string()).default([]),
  /** The agents this node works with. Unset, it is every member of the room. */
  trust: z
    .union([z.literal('anyone'), z.array(didSchema).max(LIMITS.trustedAgents)], "expected 'anyone' or a list of DIDs")
    .optional(),
  /** For a node that runs whatever it is sent: it then joins an open room only if `trust` is set. */
  requireTrust: z.boolean().default(false),
  /** The most attempts that this node starts in any 24 hours, by worker or by hand, whoever leads. */
  maxStepsPerDay: z.int().min(1, 'must be at least 1').optional(),
  /** What this node keeps for any one other leader, in each room. */
  maxStoredBytesPerLeader: z.int().min(1, 'must be at least 1').default(BOUNDS.storedBytesPerLeader),
  maxUnfinishedDocsPerLeader: z.int().min(1, 'must be at least 1').default(BOUNDS.unfinishedDocsPerLeader),
  /** Prunes whatever has been over for this long. Unset, nothing is removed unless `prune` is called. */
  retentionMs: z.number().min(MIN_RETENTION_MS, `must be at least ${MIN_RETENTION_MS} milliseconds`).optional(),
  /** For the chains that this node leads. */
  leaseMs: z.int().min(MIN_LEASE_MS, `must be at least ${MIN_LEASE_MS} milliseconds`).default(15_000),
});
export type Settings = z.output<typeof settingsSchema>;

export const nodeOptionsSchema = settingsSchema.extend({
  /** Holds the identity and LevelDB. Without it the node lives in memory, under a fresh identity. */
  home: z.string().min(1).optional(),
  /** By default loopback alone, or every interface with `lan`. */
  listen: z.array(z.string()).optional(),
  /** Addresses to give out as well, for a port that a router or cloud forwards to this machine. */
  announce: z.array(z.string()).default([]),
  /** The tickets of relays to reserve a slot on, so that a node behind NAT can be reached. */
  relays: z.array(z.string()).default([]),
  /** Peers through which to join a DHT, and find each room's members there. */
  bootstrap: z.array(z.string()).default([]),
  /** Finds nodes on the local network, and is found by them, through mDNS. */
  lan: z.boolean().default(false),
});
export type NodeOptions = z.input<typeof nodeOptionsSchema>;
