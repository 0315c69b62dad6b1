/** The pass that lets this page call the API. It comes in the link, and is kept for other tabs and reloads. */
const KEY = 'society-pass';

export const currentPass = (): string => localStorage.getItem(KEY) ?? '';
export const keepPass = (pass: string): void => localStorage.setItem(KEY, pass);

/** Returns whether there was one. It does not stay in the address bar. */
export function takePassFromAddress(): boolean {
  const pass = /^#pass=([\w.-]+)/.exec(location.hash)?.[1];
  if (!pass) return false;
  history.replaceState(null, '', '/#/');
  // A link that has expired must not sign out a browser that is signed in.
  if (!currentPass() || Number.parseInt(pass, 10) > Date.now()) keepPass(pass);
  return true;
}
