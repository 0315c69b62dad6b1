/** libp2p uses `Promise.withResolvers`, which Node 20 lacks. Import this file before libp2p. */
if (!Promise.withResolvers) {
  Object.defineProperty(Promise, 'withResolvers', { configurable: true, writable: true, value: withResolvers });
}

function withResolvers<Value>(this: PromiseConstructor): PromiseWithResolvers<Value> {
  const resolvers = {} as PromiseWithResolvers<Value>;
  resolvers.promise = new this<Value>((resolve, reject) => Object.assign(resolvers, { resolve, reject }));
  return resolvers;
}
