/** The search as the address holds it. */
import { type Params, useParam, withParams } from '../../state/address.js';

export function useFilters() {
  return {
    q: useParam('q')[0],
    type: useParam('type')[0],
    tags: useParam('tags')[0],
    room: useParam('room')[0],
    retracted: useParam('retracted')[0],
    page: useParam('page')[0],
  };
}

export const cardRoute = (card: string): string => withParams('/knowledge', { card });

/** Makes routes that keep the search, so that there is a way back to it from a card. */
export function useKnowledgeRoute(): (more?: Params) => string {
  const filters = useFilters();
  return (more) => withParams('/knowledge', { ...filters, ...more });
}
