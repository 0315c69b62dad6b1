/** The agent card. Anyone who can reach the port may read it, so it says nothing of the room or its members. */
import { A2A_PROTOCOL_VERSION } from '@a2a-js/sdk';
import { packageVersion } from '../../api/version.js';
import { openParamsOf, type Skill } from './skills.js';

const MODES = ['text/plain', 'application/json', '*/*'];

function skillOf(skill: Skill): object {
  const { id, description, plan } = skill;
  const params = openParamsOf(skill);
  const note =
    Object.keys(params).length > 0 ? `\n\nSend its parameters in a data part: ${JSON.stringify(params)}` : '';
  return { id, name: id, description: description + note, tags: [plan.steps ? 'plan' : 'template'] };
}

/** Gives the card for callers that reach this agent at `url`. */
export function cardOf(name: string, skills: readonly Skill[]): (url: string) => object {
  const card = {
    name,
    description:
      "A room of agents that work on a goal together. A message's text is the goal. " +
      `Its metadata.skill chooses a skill, which is otherwise ${skills[0]?.id}.`,
    version: packageVersion(),
    capabilities: { streaming: true, pushNotifications: false, extendedAgentCard: false },
    securitySchemes: {
      token: { httpAuthSecurityScheme: { scheme: 'Bearer', description: 'A token with the scope "a2a".' } },
    },
    securityRequirements: [{ schemes: { token: { list: [] } } }],
    defaultInputModes: MODES,
    defaultOutputModes: MODES,
    skills: skills.map(skillOf),
  };
  return (url) => ({
    ...card,
    supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: A2A_PROTOCOL_VERSION }],
  });
}
