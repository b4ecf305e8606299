import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ChartGantt, ZoomIn, ZoomOut } from "lucide-react";
import { type CSSProperties, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { Link } from "wouter";
import { get } from "../api/http";
import type { Attempt } from "../api/schema";
import { plain, span, when, workerAt } from "../format";
import { Empty, Loading, PageTitle, Problem, Select } from "../parts/basics";
import { standingOfEnding } from "../parts/marks";
import { useNow, usePreference } from "../state";
import { useWords } from "../words";

/** Tasks beyond this many are shown by number alone. */
const mostTitles = 300;
/** Room after the last run, as a share of the width, so that a short one at the end can be seen. */
const margin = 0.012;
const [zoomStep, mostZoom] = [4, 1024];
/** The labels on the axis of one screen's width, and of all of it. */
const [ticksAScreen, mostTicks] = [5, 1280];

async function readRuns(hours: number) {
  const { attempts, more } = await get("/attempts", { since: new Date(Date.now() - hours * 3600_000).toISOString() });
  const ids = [...new Set(attempts.map((a) => a.task_id))].slice(-mostTitles).join();
  const tasks = ids ? (await get("/tasks", { ids, brief: true })).tasks : [];
  return { attempts, more, titles: Object.fromEntries(tasks.map((task) => [task.id, plain(task.title)])) };
}

interface Bar {
  attempt: Attempt;
  left: number;
  width: number;
}

/** Puts runs in as few lanes as keep them apart. */
function pack(bars: Bar[]): Bar[][] {
  const lanes: Bar[][] = [];
  for (const bar of bars) {
    const free = lanes.find((lane) => lane.at(-1)!.left + lane.at(-1)!.width <= bar.left + Number.EPSILON);
    if (free) free.push(bar);
    else lanes.push([bar]);
  }
  return lanes;
}

/** Each worker's lanes. Runs are in different lanes only if they did overlap. */
function lanesOf(bars: Bar[]): [string, Bar[][]][] {
  return [...new Set(bars.map((bar) => workerAt(bar.attempt)))].sort().map((worker) => [worker, pack(bars.filter((bar) => workerAt(bar.attempt) === worker))]);
}

export function Timeline() {
  const w = useWords();
  const [chosen, setHours] = usePreference("hours");
  const hours = Number(chosen) || 24;
  const { data, error } = useQuery({ queryKey: ["tasks", "timeline", hours], queryFn: () => readRuns(hours), placeholderData: keepPreviousData });
  const [zoom, setZoom] = useState(1);
  const ticks = Math.min(ticksAScreen * zoom, mostTicks);
  const frame = useRef<HTMLDivElement>(null);
  /** Zooms about the right edge of what is in view, where the latest runs are. */
  const zoomTo = (next: number) => {
    const view = frame.current!;
    const edge = (view.scrollLeft + view.clientWidth) / view.scrollWidth;
    flushSync(() => setZoom(next));
    view.scrollTo({ left: edge * view.scrollWidth - view.clientWidth });
  };
  const attempts = data?.attempts ?? [];
  const now = useNow(attempts.some((a) => !a.finished_at));
  const endOf = (a: Attempt) => (a.finished_at ? Date.parse(a.finished_at) : now);
  const from = Math.min(...attempts.map((a) => Date.parse(a.started_at)));
  const length = Math.max(Math.max(...attempts.map(endOf)) - from, 5000) * (1 + margin);
  const bars = attempts.map((attempt) => {
    const start = Date.parse(attempt.started_at);
    return { attempt, left: (start - from) / length, width: Math.max(endOf(attempt) - start, 0) / length };
  });

  return (
    <>
      <PageTitle title={w.nav.timeline} hint={data?.more ? w.timeline.cut : w.timeline.hint}>
        <button className="icon" aria-label={w.plan.smaller} title={w.plan.smaller} disabled={zoom === 1} onClick={() => zoomTo(zoom / zoomStep)}>
          <ZoomOut aria-hidden />
        </button>
        <button className="icon" aria-label={w.plan.larger} title={w.plan.larger} disabled={zoom === mostZoom} onClick={() => zoomTo(zoom * zoomStep)}>
          <ZoomIn aria-hidden />
        </button>
        <Select label={w.timeline.range} value={String(hours)} onChange={setHours} options={Object.entries(w.timeline.ranges)} />
      </PageTitle>
      <Problem error={error} reading />
      <div ref={frame} className="card scrolls">
        {!data && !error && <Loading />}
        {data && attempts.length === 0 && <Empty icon={ChartGantt} title={w.timeline.empty} hint={w.timeline.emptyHint} />}
        {attempts.length > 0 && (
          <div className="timeline" style={{ width: `${zoom * 100}%`, "--ticks": ticks } as CSSProperties}>
            <div className="axis" aria-hidden>
              {Array.from({ length: ticks }, (_, i) => (
                <span key={i}>{when(from + (length * i) / ticks, w.locale, length / zoom < 3600_000)}</span>
              ))}
            </div>
            {lanesOf(bars).map(([worker, lanes]) => (
              <section key={worker}>
                <h2 title={worker}>{worker}</h2>
                <div className="lanes">
                  {lanes.map((lane, i) => (
                    <div key={i}>
                      {lane.map(({ attempt: a, left, width }) => {
                        const [name, standing] = [`#${a.task_id} ${data?.titles[a.task_id] ?? ""}`, standingOfEnding(a.ending)];
                        const label = `${name} · ${w.states[standing]} · ${when(a.started_at, w.locale)} · ${span(endOf(a) - Date.parse(a.started_at))}`;
                        return (
                          <Link key={`${a.task_id}.${a.n}`} href={`/tasks/${a.task_id}/attempts`} className={standing} title={label} aria-label={label} style={{ left: `${left * 100}%`, width: `${width * 100}%` }}>
                            {width * zoom > 0.04 && name}
                          </Link>
                        );
                      })}
                    </div>
                  ))}
                </div>
              </section>
            ))}
          </div>
        )}
      </div>
    </>
  );
}
