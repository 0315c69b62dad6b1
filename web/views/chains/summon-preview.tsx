import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Step } from '../../../src/operations/shapes.js';
import type { Output } from '../../api/client.js';
import { useQuery } from '../../api/query.js';
import { Prose, spelt } from '../../ui/prose.js';
import { Flow } from '../chain/flow.js';
import { Graph } from '../chain/graph.js';
import { Levels } from '../chain/levels.js';
import { parentsOf } from '../chain/steps.js';

type Template = Output<'listTemplates'>[number];
type Planned = Template['steps'][number] & { steps?: Planned[]; uses?: string };

interface Props {
  plan: { steps?: Planned[]; template?: string };
}

const stepsOf = (templates: Template[], name?: string): Planned[] | undefined =>
  templates.find((template) => template.name === name)?.steps;

/** The steps as a chain would list them before any has run, with those of each group named after it. */
function unstarted(planned: Planned[], templates: Template[], parent?: string): Step[] {
  const idOf = (name: string): string => (parent === undefined ? name : `${parent}/${name}`);
  return planned.flatMap(({ steps: written, uses, ...fields }) => {
    const inside = written ?? stepsOf(templates, uses) ?? [];
    const step: Step = {
      ...fields,
      step_id: idOf(fields.step_id),
      depends_on: fields.depends_on.map(idOf),
      reviews: fields.reviews?.map(idOf),
      parent,
      group: inside.length > 0,
      status: 'pending',
      attempts: 0,
      history: [],
      spent: { cost: null, tokens: null },
    };
    return [step, ...unstarted(inside, templates, step.step_id)];
  });
}

function PlanGraph({ steps }: { steps: Step[] }): VNode {
  const [parentId, setParentId] = useState<string>();
  const [openId, setOpenId] = useState<string>();
  const stepOf = (id?: string) => steps.find(({ step_id }) => step_id === id);
  const open = stepOf(openId);
  return (
    <>
      {parentId !== undefined && <Levels parentId={parentId} stepOf={stepOf} onShow={setParentId} />}
      <Graph
        isPreview
        steps={steps}
        parentId={parentId}
        openId={openId}
        isDimmed={() => false}
        onOpen={(id) => setOpenId(id === openId ? undefined : id)}
        onUnfold={setParentId}
      />
      {open && (
        <div class="stack">
          <h3>{spelt(open.step_id)}</h3>
          {open.description !== '' && <Prose text={open.description} />}
          <Flow step={open} />
        </div>
      )}
    </>
  );
}

/** The graph that a plan would start with. */
export function Preview({ plan }: Props): VNode | null {
  const { data: templates } = useQuery('listTemplates', {});
  const [steps, shape] = useMemo(() => {
    const all = unstarted(plan.steps ?? stepsOf(templates ?? [], plan.template) ?? [], templates ?? []);
    return [all, JSON.stringify(all.map((step) => [step.step_id, parentsOf(step)]))];
  }, [plan.steps, plan.template, templates]);
  if (steps.length === 0) return null;
  return (
    <section class="stack summon-preview" aria-label="Preview">
      <h2>Preview</h2>
      <PlanGraph key={shape} steps={steps} />
    </section>
  );
}
