/** What a token may do. Each scope includes those before it. */
export const SCOPES = ['metrics', 'read', 'work', 'full'] as const;
export type Scope = (typeof SCOPES)[number];

export const covers = (held: Scope, needed: Scope): boolean => SCOPES.indexOf(held) >= SCOPES.indexOf(needed);
