import { resolveHome } from './home-files.js';

export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** A command for the user to paste, naming the home unless it is the one they would get anyway. */
export function commandLine(command: string, home: string): string {
  return `society-node ${command}${home === resolveHome() ? '' : ` --home ${shellWord(home)}`}`;
}
