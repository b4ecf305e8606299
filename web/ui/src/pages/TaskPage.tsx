import { CircleAlert, FileDiff } from "lucide-react";
import { lazy, Suspense } from "react";
import { Link } from "wouter";
import { HubError } from "../api/http";
import { useTask } from "../api/queries";
import type { Task } from "../api/schema";
import { plain, used, workerAt } from "../format";
import { Actions } from "../parts/Actions";
import { Attempts } from "../parts/Attempts";
import { Empty, Loading, Problem } from "../parts/basics";
import { Resumes } from "../parts/Holds";
import { Log } from "../parts/Log";
import { CheckPill, ClassChip, Elapsed, hasEnded, QuietPill, standingOf, StateIcon, StatePill, WorkerChip } from "../parts/marks";
import { Composer, Messages } from "../parts/Messages";
import { PermissionRequest } from "../parts/PermissionRequest";
import { Race } from "../parts/Race";
import { Reply } from "../parts/Reply";
import { Review } from "../parts/Review";
import { Summary } from "../parts/Summary";
import { useWords } from "../words";

const Diff = lazy(() => import("../parts/Diff"));

const tabs = ["summary", "log", "changes", "attempts", "messages"] as const;

export function TaskPage({ id, tab }: { id: number; tab: string }) {
  const w = useWords();
  const { data: task, error } = useTask(id);
  if (error instanceof HubError && error.status >= 400 && error.status < 500) {
    return (
      <Empty icon={CircleAlert} title={w.notFound} hint={error.message} top>
        <Link href="/">{w.home}</Link>
      </Empty>
    );
  }
  if (!task) return error ? <Problem error={error} /> : <Loading />;
  const standing = standingOf(task);
  const current = tabs.find((name) => name === tab) ?? "summary";
  const deciding = current === "summary" || current === "changes";
  // A script or a ticket that works in place has no snapshot to compare with.
  const hasDiff = task.workspace !== "shared" || (!task.traits?.script && !task.traits?.ticket) || task.withheld || task.released;

  return (
    <>
      <div className="task-head" tabIndex={-1}>
        <div>
          <h1>
            <StateIcon standing={standing} />
            <span>
              {plain(task.title)} <span className="faint">#{id}</span>
            </span>
          </h1>
          <div className="chips">
            <StatePill standing={standing} reason={task.reason} />
            <WorkerChip worker={workerAt(task)} locality={task.locality} />
            <ClassChip task={task} />
            <CheckPill task={task} />
            <QuietPill task={task} />
            {task.resume_at && (
              <span className="pill queued">
                <Resumes at={task.resume_at} />
              </span>
            )}
            <span className="figure">{task.started_at && <Elapsed from={task.started_at} to={task.finished_at} />}</span>
            <span className="figure">{used(task.usage, w.tokens)}</span>
          </div>
        </div>
        <Actions task={task} />
      </div>
      <Problem error={error} reading />
      <Situation task={task} />
      <nav className="tabs" aria-label={w.task.name(id)}>
        {tabs.map((name) => (
          <Link key={name} href={`/tasks/${id}${name === "summary" ? "" : `/${name}`}`} replace aria-current={name === current ? "page" : undefined}>
            {w.task.tabs[name]}
            {name === "attempts" && task.attempts > 1 && <span className="count">{task.attempts}</span>}
          </Link>
        ))}
      </nav>
      {/* Below the tabs, so that its comings and goings move no control from under the pointer. */}
      {current === "summary" && task.state === "running" && <Callout task={task} text={task.step} />}
      {deciding && task.race && <Race race={task.race} current={id} />}
      {deciding && task.review && <Review review={task.review} />}
      {current === "summary" && <Summary task={task} />}
      {current === "log" && <Log id={id} live={!hasEnded(task)} runs={task.attempts} />}
      {current === "changes" && <Suspense fallback={<Loading />}>{hasDiff ? <Diff task={task} /> : <Empty icon={FileDiff} title={w.task.tabs.changes} hint={w.task.shared} />}</Suspense>}
      {current === "attempts" && <Attempts task={task} />}
      {current === "messages" && (
        <>
          {!hasEnded(task) && <Composer name={task.trace_id} recipients={[[String(id), w.task.name(id)]]} />}
          <Messages taskID={id} />
        </>
      )}
    </>
  );
}

/** What the task needs, or why it is not running. */
function Situation({ task }: { task: Task }) {
  const w = useWords();
  const standing = standingOf(task);
  if (task.state === "waiting") {
    return (
      <div className="callout block waiting">
        {task.permission && <PermissionRequest key={task.permission.id} task={task.id} request={task.permission} />}
        {task.question && <blockquote tabIndex={0}>{plain(task.question)}</blockquote>}
        {task.question && <Reply task={task} rows={1} />}
      </div>
    );
  }
  if (standing === "accept" && task.held) return <Callout task={task} text={task.held} />;
  if (standing === "accept" || standing === "release") return <p className={`callout ${standing}`}>{w.task[`${standing}Hint`]}</p>;
  if (standing === "done" && task.changes?.state === "undone") return <p className="callout cancelled">{w.task.undoneHint}</p>;
  return standing !== "done" && <Callout task={task} text={task.state === "needs_review" ? [task.held, task.error].filter(Boolean).join("\n") : task.held || task.error} />;
}

function Callout({ task, text }: { task: Task; text?: string }) {
  const shown = plain(text);
  return (
    shown && (
      <pre className={`callout ${standingOf(task)}`} tabIndex={0}>
        {shown}
      </pre>
    )
  );
}
