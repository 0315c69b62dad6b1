/** What a TypeScript program sees of the package, read from the declarations in `dist` by the compiler. */
import { fileURLToPath } from 'node:url';
import type { SourceFile } from 'typescript/ast';
import {
  API,
  type Checker,
  type Program,
  type Signature,
  SymbolFlags,
  type Type,
  type Symbol as TypeSymbol,
} from 'typescript/sync';
import { OPERATIONS } from '../../../src/operations/table.js';
import { type Fact, REQUIRES } from './surface.js';

const pathOf = (relative: string): string => fileURLToPath(new URL(`../../../${relative}`, import.meta.url));
const ENTRY = pathOf('dist/index.d.ts');

/** Types that turn up everywhere. Each is spelt out once, here or by the operations, and only named elsewhere. */
const GIVEN = ['Executor', 'WorkHandler', 'Approver', 'MissionHooks', 'StallPolicy'];
const RECEIVED = ['Mission', 'SocietyClient', 'MissionStep', 'MissionAuditRecord', 'SourceRecord'];
const NAMED = [...GIVEN, ...RECEIVED, 'HeldStep', 'Approval', 'StepResult', 'Verdict'];

/** Not exported, but programs read them as JSON. */
const READ_AS_JSON = {
  Notification: pathOf('dist/cli/notify/notification.d.ts'),
  Waiting: pathOf('dist/rules/chain/waiting.d.ts'),
};

class Walk {
  readonly facts: Fact[] = [];
  /** The types that are being spelt out. JSON and a plan's steps hold more of themselves. */
  readonly #open = new Set<number>();

  constructor(
    private readonly checker: Checker,
    private readonly names: Map<number, string>,
  ) {}

  /** `isGiven` is whether the program supplies the value, rather than receives it. */
  into(subject: string, type: Type, isGiven: boolean): void {
    for (const signature of [...type.getCallSignatures(), ...type.getConstructSignatures()]) {
      this.#call(`${subject}()`, signature, isGiven);
    }
    for (const member of type.getProperties()) {
      const { name } = member;
      if (!/^[a-z]/i.test(name) || name === 'prototype' || !this.#isOurs(member)) continue;
      const isOptional = Boolean(member.flags & SymbolFlags.Optional);
      if (!isOptional) this.facts.push(isGiven ? [subject + REQUIRES, name] : [subject, `${name}!`]);
      if (subject === 'SocietyClient' && name in OPERATIONS) continue;
      this.#value(subject, name, this.checker.getTypeOfSymbol(member), isGiven);
    }
  }

  #call(subject: string, signature: Signature, isGiven: boolean): void {
    for (const [at, parameter] of signature.getParameters().entries()) {
      const declaration = parameter.valueDeclaration?.resolve() as { questionToken?: unknown } | undefined;
      if (!isGiven && !declaration?.questionToken) this.facts.push([subject + REQUIRES, `#${at + 1}`]);
      this.#value(subject, `#${at + 1}`, this.checker.getTypeOfSymbol(parameter), !isGiven);
    }
    this.#value(subject, 'returns', signature.getReturnType(), isGiven);
  }

  #value(subject: string, name: string, type: Type, isGiven: boolean): void {
    if (this.#open.has(type.id)) return;
    this.#open.add(type.id);
    this.#spell(subject, name, type, isGiven);
    this.#open.delete(type.id);
  }

  #spell(subject: string, name: string, type: Type, isGiven: boolean): void {
    // A model's type lists every ID that the AI SDK knows, which is not this package's to promise.
    const known = name === 'model' ? 'LanguageModel' : this.names.get(type.id);
    if (known) {
      this.facts.push([subject, `${name}:${known}`]);
    } else if (type.isUnionType()) {
      for (const variant of type.getTypes()) this.#value(subject, name, variant, isGiven);
    } else if (type.isTypeReference() && ['Array', 'ReadonlyArray', 'Promise'].includes(type.getSymbol()?.name ?? '')) {
      const wrapped = type.getSymbol()?.name === 'Promise' ? `${name}<>` : `${name}[]`;
      for (const inner of this.checker.getTypeArguments(type)) this.#value(subject, wrapped, inner, isGiven);
    } else if (type.isIntrinsicType() || type.isLiteralType()) {
      const kind = this.checker.typeToString(type);
      if (kind !== 'undefined') this.facts.push([subject, `${name}:${kind}`]);
    } else {
      this.facts.push([subject, `${name}:object`]);
      const symbol = type.getSymbol();
      const isForeign = symbol && !symbol.name.startsWith('__') && !this.#isOurs(symbol);
      if (!isForeign && (type.isObjectType() || type.isIntersectionType()))
        this.into(`${subject}.${name}`, type, isGiven);
    }
  }

  #isOurs({ declarations }: TypeSymbol): boolean {
    return declarations.every(({ path }) => !path.includes('/node_modules/'));
  }
}

function factsOfProgram(program: Program): Fact[] {
  const { checker } = program.getProject();
  const exportsOf = (path: string) =>
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(path) as SourceFile) as TypeSymbol);

  const exported = exportsOf(ENTRY).map((alias) => ({ name: alias.name, symbol: checker.getAliasedSymbol(alias) }));
  const types = exported
    .filter(({ symbol }) => symbol.flags & SymbolFlags.Type)
    .map(({ name, symbol }) => ({ name, type: checker.getDeclaredTypeOfSymbol(symbol) }));
  const named = types.filter(({ name }) => NAMED.includes(name));
  const walk = new Walk(checker, new Map(named.map(({ name, type }) => [type.id, name])));

  for (const { name, symbol } of exported.filter(({ symbol }) => symbol.flags & SymbolFlags.Value)) {
    walk.facts.push(['exported values', name]);
    walk.into(symbol.flags & SymbolFlags.Class ? `class ${name}` : name, checker.getTypeOfSymbol(symbol), false);
  }
  for (const { name, type } of types) {
    walk.facts.push(['exported types', name]);
    if (GIVEN.includes(name) || RECEIVED.includes(name)) walk.into(name, type, GIVEN.includes(name));
  }
  for (const [name, path] of Object.entries(READ_AS_JSON)) {
    const symbol = exportsOf(path).find((one) => one.name === name);
    if (symbol) walk.into(name, checker.getDeclaredTypeOfSymbol(symbol), false);
  }
  return walk.facts;
}

export function factsOfTypes(): Fact[] {
  const api = new API({ cwd: pathOf('.') });
  try {
    const files = [ENTRY, ...Object.values(READ_AS_JSON)];
    return factsOfProgram(api.createProgram(files, { strict: true, types: ['node'] }));
  } finally {
    api.close();
  }
}
