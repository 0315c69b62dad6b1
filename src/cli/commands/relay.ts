import { once } from 'node:events';
import type { Command } from 'commander';
import { examples, repeated } from '../flags.js';
import { interruption } from '../interrupt.js';
import type { Invocation } from '../invocation.js';
import { tell } from '../terminal/streams.js';
import { table } from '../terminal/table.js';
import { listed } from '../terminal/text.js';

const DEFAULT_LISTEN = '/ip4/0.0.0.0/tcp/4001';

interface RelayFlags {
  listen?: string[];
  announce?: string[];
  dht: boolean;
}

async function relay(cli: Invocation, { listen = [DEFAULT_LISTEN], announce, dht }: RelayFlags): Promise<void> {
  const { home } = cli;
  const stop = interruption();
  const { startRelay } = await import('../../node/adapters/libp2p/relay-server.js');
  const { did, addresses, close } = await startRelay({ home, listen, announce, dht });
  cli.print({ did, addresses }, () => table([['Relay', did], ...listed('Address', [...addresses]), ['Home', home]]));
  if (!cli.isJson) {
    tell(`Nodes behind NAT join with: society-node start --relay ${addresses[0]}`);
    if (dht) tell("To find a room's members without an address, give --bootstrap the same address.");
    tell('If they reach this machine by another address, name it with --announce.');
    tell('Ready. Ctrl-C stops it.');
  }
  if (!stop.aborted) await once(stop, 'abort');
  await close();
}

export function addRelayCommand(program: Command, cli: Invocation): void {
  program
    .command('relay')
    .description('connect nodes that cannot reach each other, until Ctrl-C; it is in no room and can read none')
    .option('--listen <multiaddr>', `where nodes can dial; repeatable (default: ${DEFAULT_LISTEN})`, repeated)
    .option('--announce <multiaddr>', 'a public address that leads to this machine; repeatable', repeated)
    .option('--no-dht', 'only relay, and serve no DHT for --bootstrap')
    .addHelpText(
      'after',
      examples(
        'relay',
        'relay --announce /dns4/relay.example.org/tcp/4001',
        'relay --listen /ip6/::/tcp/4100 --no-dht',
      ),
    )
    .action((flags: RelayFlags) => relay(cli, flags));
}
