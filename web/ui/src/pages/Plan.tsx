import dagre from "@dagrejs/dagre";
import { useQuery } from "@tanstack/react-query";
import { Workflow, ZoomIn, ZoomOut } from "lucide-react";
import { useEffect, useMemo, useRef, useState } from "react";
import { Link } from "wouter";
import { get } from "../api/http";
import type { Task } from "../api/schema";
import { plain, workerAt } from "../format";
import { Empty, Loading, PageTitle, Problem } from "../parts/basics";
import { Elapsed, standingOf, StateIcon } from "../parts/marks";
import { useWords } from "../words";

const box = { width: 236, height: 68 };
const [zoomStep, leastZoom] = [1.5, 0.13];

type Edge = [from: number, to: number];
type Shape = [ids: number[], edges: Edge[]];
type Point = { x: number; y: number };

/** The listed tasks, and those that they depend on directly. */
async function readPlan(): Promise<Task[]> {
  const { tasks } = await get("/tasks", { latest: 100, limit: 300, brief: true });
  const have = new Set(tasks.map((task) => task.id));
  const missing = [...new Set(tasks.flatMap((task) => task.depends_on))].filter((id) => !have.has(id)).slice(0, 200);
  return missing.length > 0 ? [...tasks, ...(await get("/tasks", { ids: missing.join(), brief: true })).tasks] : tasks;
}

function layOut([ids, edges]: Shape) {
  const graph = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", nodesep: 20, ranksep: 56, marginx: 24, marginy: 24 });
  for (const [from, to] of edges) graph.setNode(String(from), { ...box }).setNode(String(to), { ...box }).setEdge(String(from), String(to), {});
  for (const id of ids) graph.setNode(String(id), { ...box });
  dagre.layout(graph);
  const place = (id: number) => graph.node(String(id)) as Point | undefined;
  const paths = edges.map(([from, to]) => {
    const [a, b] = [place(from)!, place(to)!];
    const bends = (graph.edge(String(from), String(to)) as { points: Point[] }).points.slice(1, -1);
    const points = [{ x: a.x + box.width / 2, y: a.y }, ...(bends.length > 1 ? bends : []), { x: b.x - box.width / 2, y: b.y }];
    return points.map((p, i) => (i === 0 ? `M${p.x},${p.y}` : `C${(points[i - 1]!.x + p.x) / 2},${points[i - 1]!.y} ${(points[i - 1]!.x + p.x) / 2},${p.y} ${p.x},${p.y}`)).join(" ");
  });
  const { width, height } = graph.graph() as { width: number; height: number };
  return { place, paths, width, height };
}

/** Returns the queued tasks that wait, directly or not, for one that needs review. */
function blockedByFailure(tasks: Task[]): Set<number> {
  const failed = new Set(tasks.filter((task) => task.state === "needs_review").map((task) => task.id));
  const blocked = new Set<number>();
  // Those that a task depends on may have higher numbers, so one pass is not enough.
  for (let size = -1; size !== blocked.size; ) {
    size = blocked.size;
    for (const task of tasks) {
      if (task.state === "queued" && task.depends_on.some((id) => failed.has(id) || blocked.has(id))) blocked.add(task.id);
    }
  }
  return blocked;
}

export default function Plan() {
  const w = useWords();
  const { data: tasks, error } = useQuery({ queryKey: ["tasks", "plan"], queryFn: readPlan });
  const known = new Set(tasks?.map((task) => task.id));
  // dagre puts the last edge on top, so the newest come first.
  const edges = tasks?.flatMap((task) => task.depends_on.filter((id) => known.has(id)).map((id): Edge => [id, task.id]));
  // The shape is text, so that the layout is redone only when it changes.
  const shape = known.size > 0 ? JSON.stringify([[...known], edges]) : "";
  const layout = useMemo(() => (shape ? layOut(JSON.parse(shape) as Shape) : undefined), [shape]);
  const blocked = blockedByFailure(tasks ?? []);
  const [zoom, setZoom] = useState(1);
  const canvas = useRef<HTMLDivElement>(null);
  const drawn = !!layout;
  // A large plan's top corner is often empty, so it opens where the work is.
  useEffect(() => {
    const view = canvas.current;
    const node = [".permission, .waiting, .needs_review, .accept, .release", ".running", ".queued", "*"].map((kind) => view?.querySelector(`.node:is(${kind})`)).find(Boolean);
    if (!view || !node) return;
    const [frame, at] = [view.getBoundingClientRect(), node.getBoundingClientRect()];
    view.scrollBy(at.x + at.width / 2 - frame.x - frame.width / 2, at.y + at.height / 2 - frame.y - frame.height / 2);
  }, [drawn, zoom]);

  return (
    <>
      <PageTitle title={w.nav.plan} hint={w.plan.hint}>
        {layout && (
          <>
            <button className="icon" aria-label={w.plan.smaller} title={w.plan.smaller} onClick={() => setZoom(Math.max(zoom / zoomStep, leastZoom))}>
              <ZoomOut aria-hidden />
            </button>
            <button className="icon" aria-label={w.plan.larger} title={w.plan.larger} onClick={() => setZoom(Math.min(zoom * zoomStep, 1))}>
              <ZoomIn aria-hidden />
            </button>
          </>
        )}
      </PageTitle>
      <Problem error={error} reading />
      <div ref={canvas} className={layout ? "card canvas" : "card"}>
        {!tasks && !error && <Loading />}
        {tasks && !layout && <Empty icon={Workflow} title={w.plan.empty} hint={w.plan.emptyHint} />}
        {layout && (
          <div className="graph" style={{ width: layout.width, height: layout.height, zoom }}>
            <svg width={layout.width} height={layout.height} aria-hidden>
              {layout.paths.map((path) => (
                <path key={path} d={path} />
              ))}
            </svg>
            {tasks?.toReversed().map((task) => {
              const at = layout.place(task.id);
              return at && <Node key={task.id} task={task} at={at} blocked={blocked.has(task.id)} />;
            })}
          </div>
        )}
      </div>
    </>
  );
}

function Node({ task, at, blocked }: { task: Task; at: Point; blocked: boolean }) {
  const w = useWords();
  const standing = standingOf(task);
  return (
    <Link href={`/tasks/${task.id}`} className={`node ${standing}${blocked ? " blocked" : ""}`} title={plain(task.title)} style={{ ...box, left: at.x - box.width / 2, top: at.y - box.height / 2 }}>
      <StateIcon standing={standing} />
      <span>
        <strong>{plain(task.title)}</strong>
        <span className="faint">
          #{task.id} · {blocked ? w.plan.blocked : workerAt(task)}
          {task.started_at && " · "}
          {task.started_at && <Elapsed from={task.started_at} to={task.finished_at} />}
        </span>
        {task.depends_on.length > 0 && <span className="unseen">{`${w.task.after}: ${task.depends_on.join(", ")}`}</span>}
      </span>
    </Link>
  );
}
