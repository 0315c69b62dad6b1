import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Route, Switch, useLocation } from 'wouter-preact';
import type { Output } from '../../api/client.js';
import { Warnings } from '../../ui/form.js';
import { EditMission } from './edit-mission.js';
import { MissionList } from './list.js';
import { Mission } from './mission.js';
import { NewMission } from './new-mission.js';
import './missions.css';

export function Missions(): VNode {
  const [, navigate] = useLocation();
  // Only the answer to a form has the warnings, so it is kept for the page that follows.
  const [created, setCreated] = useState<Output<'createMission'>>();
  function show(mission: Output<'createMission'>): void {
    setCreated(mission);
    navigate(`/missions/${mission.id}`);
  }
  return (
    <Switch>
      <Route path="/missions/new">
        <NewMission onCreated={show} />
      </Route>
      <Route path="/missions/:id/edit">{({ id }) => <EditMission key={id} id={id} onSaved={show} />}</Route>
      <Route path="/missions/:id">
        {({ id }) => (
          <Mission key={id} id={id}>
            {created?.id === id && <Warnings id={id} warnings={created.warnings} />}
          </Mission>
        )}
      </Route>
      <Route>
        <MissionList />
      </Route>
    </Switch>
  );
}
