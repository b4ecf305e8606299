import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ChartGantt } from "lucide-react";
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
/** The narrowest bar, as a share of the width. */
const sliver = 0.012;
/** The most lanes that widening short bars may add to a worker's. */
const spareLanes = 4;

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
    const free = lanes.find((lane) => lane.at(-1)!.left + lane.at(-1)!.width <= bar.left);
    if (free) free.push(bar);
    else lanes.push([bar]);
  }
  return lanes;
}

/** Each worker's lanes. Short runs are widened, unless that would make a burst of them into a tower. */
function lanesOf(bars: Bar[]): [string, Bar[][]][] {
  return [...new Set(bars.map((bar) => workerAt(bar.attempt)))].sort().map((worker) => {
    const own = bars.filter((bar) => workerAt(bar.attempt) === worker);
    const [exact, widened] = [pack(own), pack(own.map((bar) => ({ ...bar, width: Math.max(bar.width, sliver) })))];
    return [worker, widened.length > exact.length + spareLanes ? exact : widened];
  });
}

export function Timeline() {
  const w = useWords();
  const [chosen, setHours] = usePreference("hours");
  const hours = Number(chosen) || 24;
  const { data, error } = useQuery({ queryKey: ["tasks", "timeline", hours], queryFn: () => readRuns(hours), placeholderData: keepPreviousData });
  const attempts = data?.attempts ?? [];
  const now = useNow(attempts.some((a) => !a.finished_at));
  const endOf = (a: Attempt) => (a.finished_at ? Date.parse(a.finished_at) : now);
  const from = Math.min(...attempts.map((a) => Date.parse(a.started_at)));
  const length = Math.max(Math.max(...attempts.map(endOf)) - from, 5000) * (1 + sliver);
  const bars = attempts.map((attempt) => {
    const start = Date.parse(attempt.started_at);
    return { attempt, left: (start - from) / length, width: Math.max(endOf(attempt) - start, 0) / length };
  });

  return (
    <>
      <PageTitle title={w.nav.timeline} hint={data?.more ? w.timeline.cut : w.timeline.hint}>
        <Select label={w.timeline.range} value={String(hours)} onChange={setHours} options={Object.entries(w.timeline.ranges)} />
      </PageTitle>
      <Problem error={error} reading />
      <div className="card scrolls">
        {!data && !error && <Loading />}
        {data && attempts.length === 0 && <Empty icon={ChartGantt} title={w.timeline.empty} hint={w.timeline.emptyHint} />}
        {attempts.length > 0 && (
          <div className="timeline">
            <div className="axis" aria-hidden>
              {[0, 1, 2, 3, 4].map((i) => (
                <span key={i}>{when(from + (length * i) / 5, w.locale, length < 3600_000)}</span>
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
                            {width > 0.04 && name}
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
