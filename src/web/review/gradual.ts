// Hooks that put off work, so that a large review shows its first screen at once and never blocks the page.
import type { RefObject } from "preact";
import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../../runtime/base/errors.ts";

const NEAR = "1000px";
const LONGEST_WAIT_MS = 200;

/** Returns a function that cancels. Safari has no idle callbacks. */
function whenIdle(work: () => void): () => void {
  if (!globalThis.requestIdleCallback) {
    const timer = setTimeout(work, 20);
    return () => clearTimeout(timer);
  }
  const callback = requestIdleCallback(work, { timeout: LONGEST_WAIT_MS });
  return () => cancelIdleCallback(callback);
}

/** Rises from `first` towards `total`, by one step whenever the browser has nothing else to do. */
export function useRisingCount(first: number, step: number, total: number): number {
  const [steps, setSteps] = useState(0);
  const count = Math.min(total, first + steps * step);
  useEffect(() => {
    if (count < total) return whenIdle(() => setSteps(steps + 1));
  }, [steps, count < total]);
  return count;
}

/** Becomes true once the element has come near the screen. */
export function useHasComeNear(element: RefObject<Element | null>): boolean {
  const [isNear, setNear] = useState(false);
  useEffect(() => {
    if (isNear || !element.current) return;
    const look = (seen: IntersectionObserverEntry[]) => seen.some((it) => it.isIntersecting) && setNear(true);
    const observer = new IntersectionObserver(look, { rootMargin: NEAR });
    observer.observe(element.current);
    return () => observer.disconnect();
  }, [isNear]);
  return isNear;
}

export interface OnDemand<Value> {
  value?: Value | undefined;
  error?: string | undefined;
  isLoading?: boolean;
  load(work: () => Promise<Value>): void;
}

/** Unlike a query, it never loads again by itself, so what is being read stays as it is. */
export function useOnDemand<Value>(): OnDemand<Value> {
  const [state, setState] = useState<Omit<OnDemand<Value>, "load">>({});
  function load(work: () => Promise<Value>): void {
    setState(({ value }) => ({ value, isLoading: true }));
    work().then(
      (value) => setState({ value }),
      (error) => setState(({ value }) => ({ value, error: messageOf(error) })),
    );
  }
  return { ...state, load };
}
