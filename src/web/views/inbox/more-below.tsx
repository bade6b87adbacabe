import { ArrowDown } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** Sits on the decision bar, and says when the bar hides the end of the element with the class `asked`. */
export function MoreBelow() {
  const self = useRef<HTMLSpanElement>(null);
  const [isHiding, setHiding] = useState(false);
  useLayoutEffect(() => {
    const bar = self.current?.parentElement as HTMLElement;
    const detail = bar.parentElement as HTMLElement;
    const look = (): void =>
      setHiding(
        (detail.querySelector(".asked")?.getBoundingClientRect().bottom ?? 0) >
          bar.getBoundingClientRect().top,
      );
    const resizes = new ResizeObserver(look);
    resizes.observe(detail);
    resizes.observe(document.body);
    addEventListener("scroll", look, { passive: true });
    return () => {
      resizes.disconnect();
      removeEventListener("scroll", look);
    };
  }, []);
  return (
    <span ref={self} class="badge warn more-below" hidden={!isHiding}>
      <ArrowDown size={12} /> There is more below
    </span>
  );
}
