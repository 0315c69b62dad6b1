/** The parsed flags with which `start` and `mcp` configure a node. */
import type { NodeOptions } from '../node/settings.js';

export interface NodeFlags {
  name?: string;
  room?: string[];
  capability?: string[];
  trust?: string[];
  maxStepsPerDay?: number;
  lease?: number;
  retention?: number;
  maxStoredBytesPerLeader?: number;
  maxUnfinishedDocsPerLeader?: number;
  listen?: string[];
  announce?: string[];
  peer?: string[];
  relay?: string[];
  bootstrap?: string[];
  lan?: boolean;
}

/** Options that were not given stay unset, so that the node picks defaults. For example, `listen` depends on `lan`. */
export function nodeOptionsOf(flags: NodeFlags): NodeOptions {
  return {
    name: flags.name,
    rooms: flags.room,
    capabilities: flags.capability,
    trust: flags.trust?.includes('anyone') ? 'anyone' : flags.trust,
    maxStepsPerDay: flags.maxStepsPerDay,
    leaseMs: flags.lease,
    retentionMs: flags.retention,
    maxStoredBytesPerLeader: flags.maxStoredBytesPerLeader,
    maxUnfinishedDocsPerLeader: flags.maxUnfinishedDocsPerLeader,
    listen: flags.listen,
    announce: flags.announce,
    peers: flags.peer,
    relays: flags.relay,
    bootstrap: flags.bootstrap,
    lan: flags.lan,
  };
}
