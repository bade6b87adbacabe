import { useEffect, useRef, useState } from "preact/hooks";
import Plot from "uplot";
import type { ActivityView } from "../../../../runtime/protocol/supervision.ts";
import { counted, dayOf, money, timeOfDay } from "../../format.ts";

const HEIGHT = 190;
const DAY_S = 86_400;
const darkness = matchMedia("(prefers-color-scheme: dark)");

function optionsFor(box: HTMLElement, onHover: (index: number | undefined) => void): Plot.Options {
  // A canvas cannot use CSS variables, so each colour is looked up as it is drawn.
  const colour = (name: string) => () => getComputedStyle(box).getPropertyValue(name);
  const axis = {
    stroke: colour("--muted"),
    font: `11px ${getComputedStyle(box).fontFamily}`,
    ticks: { show: false },
  };
  return {
    width: box.clientWidth,
    height: HEIGHT,
    padding: [12, 20, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    scales: { y: { range: (_, __, most) => [0, most > 0 ? most * 1.1 : 1] } },
    axes: [
      {
        ...axis,
        size: 28,
        space: 70,
        grid: { show: false },
        values: (_, ticks, __, ___, step_s) =>
          ticks.map((s) => (step_s < DAY_S ? timeOfDay : dayOf)(s * 1000)),
      },
      {
        ...axis,
        size: 62,
        grid: { stroke: colour("--line"), width: 1 },
        values: (_, ticks) => ticks.map(money),
      },
    ],
    series: [
      {},
      {
        fill: colour("--accent"),
        width: 0,
        points: { show: false },
        paths: Plot.paths.bars?.({ size: [0.7, 24] }),
      },
    ],
    hooks: { setCursor: [({ cursor }) => onHover(cursor.idx ?? undefined)] },
  };
}

export function SpendChart({ series }: Pick<ActivityView, "series">) {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<Plot>(null);
  const [hovered, setHovered] = useState<number | undefined>(undefined);
  useEffect(() => {
    const element = box.current as HTMLElement;
    const chart = new Plot(optionsFor(element, setHovered), [[], []], element);
    const fit = (): void => chart.setSize({ width: element.clientWidth, height: HEIGHT });
    const resizing = new ResizeObserver(fit);
    plot.current = chart;
    resizing.observe(element);
    darkness.addEventListener("change", fit);
    return () => {
      darkness.removeEventListener("change", fit);
      resizing.disconnect();
      chart.destroy();
    };
  }, []);
  useEffect(() => {
    plot.current?.setData([series.map(({ at }) => Date.parse(at) / 1000), series.map(({ spent }) => spent)]);
  }, [series]);

  const point = series[hovered ?? -1];
  const at = Date.parse(point?.at ?? "");
  return (
    <div class="chart">
      <div ref={box} role="img" aria-label="A bar chart of spend over the period" />
      {point && (
        <small class="chip">
          From {dayOf(at)} {timeOfDay(at)}: {money(point.spent)}, {counted(point.jobs, "job")}
        </small>
      )}
    </div>
  );
}
