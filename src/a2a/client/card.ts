/** Finds a remote agent's card, and reads from it how to talk to the agent. */
import { A2A_PROTOCOL_VERSION, A2A_VERSION_HEADER, AGENT_CARD_PATH, AgentCard } from '@a2a-js/sdk';
import { z } from 'zod';
import { SocietyError } from '../../errors.js';
import { quoted } from './faults.js';
import { discard, jsonIn, type Origins, textIn } from './origins.js';

const MAX_CARD_BYTES = 2 ** 20;
const BINDINGS = ['JSONRPC', 'HTTP+JSON'];
const SPOKEN_VERSION = /^1\.0(\.\d+)?$/;
/** The card must not have the token put in a header, such as Host, that decides where a request goes. */
const KEY_HEADER = /^[\w-]*(key|token|auth|secret)[\w-]*$/i;
/** Before 1.0, a card had one version and one URL. */
const earlierCardSchema = z.object({ protocolVersion: z.string() });

export interface Endpoint {
  url: URL;
  isRest: boolean;
  tenant: string;
  streams: boolean;
  takesOnlyText: boolean;
  /** The header for the token, if the agent takes an API key and no bearer token. */
  keyHeader?: string;
}

function refuse(why: string): never {
  throw new SocietyError('invalid_input', why);
}

const withoutSlash = (path: string): string => path.replace(/\/+$/, '');
const listOf = (values: string[]): string => quoted([...new Set(values)].join(', '));

function cardIn(text: string, url: URL): AgentCard {
  const json = jsonIn(text);
  let card: AgentCard | undefined;
  try {
    card = AgentCard.fromJSON(json);
  } catch {}
  if (card && card.supportedInterfaces.length > 0) return card;
  const version = earlierCardSchema.safeParse(json).data?.protocolVersion;
  if (version !== undefined && !SPOKEN_VERSION.test(version)) refuseVersions([version]);
  return refuse(`${url} is not an A2A agent's card: it ${json ? 'lists no supportedInterfaces' : 'is not JSON'}.`);
}

function refuseVersions(versions: string[]): never {
  return refuse(`The agent speaks A2A ${listOf(versions)}, and only ${A2A_PROTOCOL_VERSION} is supported.`);
}

/** The operator's URL is that of the card, of the folder above `.well-known`, or of the agent's endpoint. */
async function findCard(origins: Origins, signal: AbortSignal): Promise<AgentCard> {
  const get = (url: URL) => origins.fetch(url, { headers: { [A2A_VERSION_HEADER]: A2A_PROTOCOL_VERSION }, signal });
  const read = async (response: Response, url: URL) =>
    cardIn(await textIn(response, "The A2A agent's card", MAX_CARD_BYTES), url);
  const { origin, pathname } = origins.own;
  const path = withoutSlash(pathname);
  const isCard = path.endsWith('.json');
  const url = new URL(isCard ? origin + path : `${origin}${path}/${AGENT_CARD_PATH}`);
  const response = await get(url);
  if (response.ok) return read(response, url);
  await discard(response);

  if (!isCard && path !== '') {
    const atRoot = new URL(`${origin}/${AGENT_CARD_PATH}`);
    const other = await get(atRoot);
    const card = await (other.ok ? read(other, atRoot) : discard(other)).catch(() => undefined);
    // A host may have several agents, so the card at its root counts only if it names this endpoint.
    const paths = card?.supportedInterfaces.map(({ url }) => origins.allowed(url)?.pathname);
    if (card && paths?.some((named) => named !== undefined && withoutSlash(named) === path)) return card;
  }
  return refuse(
    `There is no A2A agent's card at ${url} (HTTP ${response.status}). Give the URL of the agent or its card.`,
  );
}

function keyHeaderOf({ securitySchemes }: AgentCard): string | undefined {
  const schemes = Object.values(securitySchemes).flatMap(({ scheme }) => scheme ?? []);
  const keys = schemes.flatMap((scheme) => (scheme.$case === 'apiKeySecurityScheme' ? scheme.value : []));
  if (keys.length < schemes.length) return undefined;
  return keys.find(({ location, name }) => location.toLowerCase() === 'header' && KEY_HEADER.test(name))?.name;
}

export async function findEndpoint(origins: Origins, signal: AbortSignal): Promise<Endpoint> {
  const card = await findCard(origins, signal);
  const { supportedInterfaces: all, capabilities, defaultInputModes } = card;
  const current = all.filter(({ protocolVersion }) => SPOKEN_VERSION.test(protocolVersion));
  if (current.length === 0) refuseVersions(all.map(({ protocolVersion }) => protocolVersion));
  const spoken = current.filter(({ protocolBinding }) => BINDINGS.includes(protocolBinding.toUpperCase()));
  if (spoken.length === 0) {
    const offered = listOf(current.map(({ protocolBinding }) => protocolBinding));
    refuse(`The agent offers ${offered}, and only ${BINDINGS.join(' and ')} are supported.`);
  }
  const required = (capabilities?.extensions ?? []).flatMap(({ uri, required }) => (required ? uri : []));
  if (required.length > 0) refuse(`The agent requires the A2A extension ${listOf(required)}, which is not supported.`);

  for (const { url: given, protocolBinding, tenant } of spoken) {
    const url = origins.allowed(given);
    if (!url) continue;
    return {
      url,
      isRest: protocolBinding.toUpperCase() === 'HTTP+JSON',
      tenant,
      streams: capabilities?.streaming === true,
      takesOnlyText: defaultInputModes.every((mode) => /^text(\/plain)?$/i.test(mode)),
      keyHeader: keyHeaderOf(card),
    };
  }
  return refuse(
    `The agent's card sends requests to ${listOf(spoken.map(({ url }) => url))}, which is not on ${origins.own.origin}. ` +
      'If you trust that address, give it to --a2a. Otherwise correct the card.',
  );
}
