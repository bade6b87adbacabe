/** Gathers what is pushed during one burst of work and hands it over as one batch. */
export function batcher<Item>(
  schedule: (flush: () => void) => void,
  handOver: (items: Item[]) => void,
): (item: Item) => void {
  let items: Item[] = [];
  const flush = (): void => {
    const batch = items;
    items = [];
    handOver(batch);
  };
  return (item) => {
    if (items.push(item) === 1) schedule(flush);
  };
}

/** Runs `flush` after all pending promise reactions, but still in this turn of the event loop. */
export function afterMicrotasks(flush: () => void): void {
  queueMicrotask(() => process.nextTick(flush));
}
