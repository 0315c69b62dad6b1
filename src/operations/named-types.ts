/** Exported names for the input and output types of the operations. */
import type { z } from 'zod';
import type { OperationName, Operations, OutputOf } from './table.js';

type Given<Name extends OperationName> = z.input<Operations[Name]['input']>;

export type ChainSpec = Given<'summon'>;
export type MissionSpec = Given<'createMission'>;
export type MissionWindow = NonNullable<MissionSpec['window']>;
export type CardInput = Given<'addCard'>;
export type CardQuery = Given<'searchCards'>;
export type Template = OutputOf<'listTemplates'>[number];
