import type { Command } from 'commander';
import { examples } from '../flags.js';
import type { Invocation } from '../invocation.js';
import { tell } from '../terminal/streams.js';
import { table } from '../terminal/table.js';
import { oneLine } from '../terminal/text.js';

export function addRoomCommands(program: Command, cli: Invocation): void {
  const room = program
    .command('room')
    .description('create, join and leave rooms')
    .addHelpText('after', examples('room create lab'));

  room
    .command('create <name>')
    .description('create a private room, and print its invite')
    .addHelpText('after', examples('room create lab'))
    .action((name: string) =>
      cli.withDaemon(async (client) => {
        const created = await client.createRoom(name);
        tell(`Created the private room "${created.name}". Whoever has this invite can join it:`);
        cli.print(created, ({ invite }) => [invite]);
      }),
    );

  room
    .command('join <room>')
    .description('join a private room by its invite, or an open room by its name')
    .addHelpText('after', examples('room join INVITE', 'room join lobby'))
    .action((nameOrInvite: string) =>
      cli.withDaemon(async (client) => {
        cli.print(await client.joinRoom(nameOrInvite), ({ name, kind }) => [
          oneLine(`Joined the ${kind} room "${name}".${kind === 'open' ? ' Anyone who knows its name can join.' : ''}`),
        ]);
      }),
    );

  room
    .command('leave <room>')
    .description('leave a room, releasing the steps held there')
    .addHelpText('after', examples('room leave lab'))
    .action((name: string) =>
      cli.withDaemon(async (client) => cli.print(await client.leaveRoom(name), ({ room_id }) => [`Left ${room_id}.`])),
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
      cli.withDaemon(async (client) => cli.print(await client.getInvite(name), ({ invite }) => [invite])),
    );
}
