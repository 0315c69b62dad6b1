import type { Command } from 'commander';
import { SocietyError } from '../../errors.js';
import { nameAmong } from '../default-room.js';
import { examples } from '../flags.js';
import { readRoomFile } from '../invite-source.js';
import type { Invocation } from '../invocation.js';
import { tellWarnings } from '../progress/report.js';
import { tell } from '../terminal/streams.js';
import { table } from '../terminal/table.js';
import { oneLine } from '../terminal/text.js';
import { addMemberCommands } from './members.js';

/** A shell splits an invite that was pasted with its line breaks, and the pieces mean the same put together. */
async function roomToJoin(words: string[], file: string | undefined): Promise<string> {
  if ((file === undefined) === (words.length === 0))
    throw new SocietyError('invalid_input', 'Give an invite or the name of a room, or else --file.');
  if (file !== undefined) return readRoomFile(file);
  const typed = words.join(' ');
  if (/^\S+\.(txt|invite)$|^(\.{0,2}|~)\//.test(typed))
    throw new SocietyError('invalid_input', `"${typed}" looks like a file, not a room. Use --file ${typed}`);
  return typed;
}

export function addRoomCommands(program: Command, cli: Invocation): void {
  const room = program
    .command('room')
    .description('create, join and leave rooms, and see to their members')
    .addHelpText('after', examples('room create lab'));

  room
    .command('create <name>')
    .description('create a private room, make it the default, and print its invite')
    .addHelpText('after', examples('room create lab'))
    .action((name: string) =>
      cli.withDaemon(async (client) => {
        const created = await client.createRoom(name);
        const used = await client.useRoom(created.room_id);
        tellWarnings(created.warnings);
        tell(`Created the private room "${used.name}", which is now the default. Whoever has its invite can join it.`);
        cli.print({ ...created, ...used }, ({ invite }) => [invite]);
      }),
    );

  room
    .command('join [room...]')
    .description('join a private room by its invite, or an open room by its name, and make it the default')
    .option('--file <path>', 'read the invite from a file, or from stdin with -')
    .addHelpText('after', examples('room join INVITE', 'room join --file invite.txt', 'room join lobby'))
    .action((words: string[], { file }: { file?: string }) =>
      cli.withDaemon(async (client) => {
        const joined = await client.joinRoom(await roomToJoin(words, file));
        cli.print(await client.useRoom(joined.name), ({ name, kind }) => [
          oneLine(`Joined the ${kind} room "${name}".${kind === 'open' ? ' Anyone who knows its name can join.' : ''}`),
        ]);
        tell('It is now the default room.');
      }),
    );

  room
    .command('use <room>')
    .description('make a joined room the default, for commands that name none')
    .addHelpText('after', examples('room use lab'))
    .action((name: string) =>
      cli.withDaemon(async (client) => {
        cli.print(await client.useRoom(name), (used) => [oneLine(`The default room is now "${used.name}".`)]);
      }),
    );

  room
    .command('leave <room>')
    .description('leave a room, releasing the steps held there')
    .addHelpText('after', examples('room leave lab'))
    .action((name: string) =>
      cli.withDaemon(async (client) => {
        const rooms = await client.listRooms();
        cli.print(await client.leaveRoom(name), ({ room_id }) => [
          oneLine(`Left the room "${nameAmong(rooms, room_id)}".`),
        ]);
      }),
    );

  room
    .command('list')
    .description('list the rooms this node is in')
    .addHelpText('after', examples('room list'))
    .action(() =>
      cli.withDaemon(async (client) => {
        cli.print(await client.listRooms(), (rooms) =>
          table(
            rooms.map((one) => [one.name, one.kind, String(one.peers), one.room_id, one.default ? 'default' : '']),
            ['NAME', 'KIND', 'PEERS', 'ID', ''],
          ),
        );
      }),
    );

  room
    .command('invite [room]')
    .description("print an invite to a room, or to the default room, with this node's addresses")
    .addHelpText('after', examples('room invite lab'))
    .action((name?: string) =>
      cli.withDaemon(async (client) => {
        const invited = await client.getInvite(name);
        tellWarnings(invited.warnings);
        cli.print(invited, ({ invite }) => [invite]);
      }),
    );

  addMemberCommands(room, cli);
}
