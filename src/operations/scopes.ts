/** Each of these includes those before it. */
const LADDER: readonly Scope[] = ['metrics', 'read', 'work', 'full'];

/** What a token may do. `a2a` is for the A2A port alone, and only `full` includes it. */
export const SCOPES = ['metrics', 'read', 'work', 'full', 'a2a'] as const;
export type Scope = (typeof SCOPES)[number];

export const covers = (held: Scope, needed: Scope): boolean =>
  needed === 'a2a' ? held === 'a2a' || held === 'full' : LADDER.indexOf(held) >= LADDER.indexOf(needed);
