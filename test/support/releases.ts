import { FEATURES, RELEASE } from '../../src/protocol/features.js';
import type { HostSettings } from '../sim/world.js';

/** A later release, with a made-up feature that a chain or mission requires if its goal says "waggle". */
export const LATER: HostSettings = {
  services: {
    release: {
      version: '9.0.0',
      features: { ...FEATURES, waggle: { isUsedBy: ({ header }) => String(header.goal).includes('waggle') } },
    },
  },
};

export const PRESENT: HostSettings = { services: { release: RELEASE } };
export const WAGGLE = { goal: 'Dance the waggle' };
