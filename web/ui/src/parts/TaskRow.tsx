import { Link } from "wouter";
import type { Task } from "../api/schema";
import { plain, used, when, workerAt } from "../format";
import { useReplyDraft } from "../seen";
import { useWords } from "../words";
import { Resumes } from "./Holds";
import { CheckPill, ClassChip, Elapsed, QuietPill, replyState, standingOf, StateIcon, StatePill, WorkerChip } from "./marks";
import { PermissionRequest } from "./PermissionRequest";
import { Reply } from "./Reply";

export function TaskRow({ task }: { task: Task }) {
  const w = useWords();
  const standing = standingOf(task);
  // An answer that is half typed stays in view when someone else answers first.
  const answering = useReplyDraft(task).target.state === "waiting";
  const urgent = ["permission", "waiting", "needs_review", "accept", "release"].includes(standing);
  const hints: Partial<Record<string, string>> = { accept: w.task.acceptHint, release: w.task.releaseHint };
  const latest = task.state === "done" ? task.held || hints[standing] : task.held || task.step || task.error.split("\n")[0];
  return (
    <div className="task-row" role="listitem" data-task={task.id}>
      <StateIcon standing={standing} />
      <div className="what">
        <div className="headline">
          <Link href={`/tasks/${task.id}${standing === "accept" ? "/changes" : ""}`} title={plain(task.title)}>
            <span className="faint">#{task.id}</span> {plain(task.title)}
          </Link>
          {urgent && <StatePill standing={standing} reason={task.reason} />}
          <CheckPill task={task} />
          <QuietPill task={task} />
          {task.resume_at && (
            <span className="pill queued">
              <Resumes at={task.resume_at} />
            </span>
          )}
        </div>
        {task.state !== "waiting" && latest && <p className={task.step ? "latest mono" : "latest"}>{plain(latest)}</p>}
      </div>
      <div className="chips">
        <ClassChip task={task} />
        <WorkerChip worker={workerAt(task)} locality={task.locality} />
      </div>
      <span className="figure spent">{used(task.usage, w.tokens)}</span>
      <span className="figure" title={when(task.created_at, w.locale)}>
        {task.started_at && <Elapsed from={task.started_at} to={task.finished_at} />}
      </span>
      {task.permission && (
        <div className="asked">
          <PermissionRequest key={task.permission.id} task={task.id} request={task.permission} />
        </div>
      )}
      {(replyState(task) === "waiting" || answering) && (
        <div className="asked">
          {task.question && <blockquote tabIndex={0}>{plain(task.question)}</blockquote>}
          <Reply task={task} rows={1} />
        </div>
      )}
    </div>
  );
}
