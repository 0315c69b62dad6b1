import { resolveHome } from './home-files.js';

export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

const homeFlag = (home: string): string => (home === resolveHome() ? '' : ` --home ${shellWord(home)}`);

/** A command for the user to paste, naming the home unless it is the one they would get anyway. */
export function commandLine(command: string, home: string): string {
  return `society-node ${command}${homeFlag(home)}`;
}

/** The commands that a node's remedies name, and that act on a home. Its advice to run `doctor` is for another node. */
const REMEDY = /\bsociety-node (?=(?:recover|restore|approve|answer|room|chain|mission|token|key) )/g;

/** A node does not know how its owner reaches it, so the commands in its messages are given their home here. */
export function withHome(message: string, home: string): string {
  const flag = homeFlag(home);
  return message.includes(flag) ? message : message.replace(REMEDY, () => `society-node${flag} `);
}
