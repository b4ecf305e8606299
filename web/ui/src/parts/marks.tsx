import { Circle, CircleCheck, CircleHelp, CircleSlash, CircleX, Cloud, GitMerge, HardDrive, LoaderCircle, LockKeyhole, ShieldQuestionMark, Tag } from "lucide-react";
import type { Task } from "../api/schema";
import { span } from "../format";
import { useNow } from "../state";
import { named, useWords } from "../words";

const icons = {
  queued: Circle,
  running: LoaderCircle,
  waiting: CircleHelp,
  needs_review: CircleX,
  done: CircleCheck,
  cancelled: CircleSlash,
  permission: ShieldQuestionMark,
  interrupted: CircleSlash,
  accept: GitMerge,
  release: LockKeyhole,
};

/** A task's state as a person sees it: done is not finished while there is something to decide. */
type Standing = keyof typeof icons;

export const standingOf = (task: Task): Standing => (task.permission ? "permission" : task.to_release ? "release" : task.state === "done" && task.unmerged ? "accept" : task.state);

/** The state that decides what a reply does. To a reply, a task that only waits for a permission is running. */
export const replyState = (task: Task): Task["state"] => (task.permission && !task.question_id ? "running" : task.state);

export const standingOfEnding = (ending: string): Standing => (ending === "" ? "running" : ending in icons ? (ending as Standing) : "needs_review");

export const hasEnded = ({ state }: { state?: Task["state"] }) => state === "done" || state === "needs_review" || state === "cancelled";

export function StateIcon({ standing }: { standing: Standing }) {
  const Icon = icons[standing];
  return <Icon className={`state ${standing}`} role="img" aria-label={useWords().states[standing]} />;
}

export function StatePill({ standing, reason }: { standing: Standing; reason?: string }) {
  const w = useWords();
  return <span className={`pill ${standing}`}>{standing === "needs_review" && reason ? named(w.reasons, reason) : w.states[standing]}</span>;
}

/** Marks work that was accepted although it had failed its check. */
export function CheckPill({ task }: { task: Task }) {
  const w = useWords();
  return task.state === "done" && task.check_result === "failed" && <span className="pill needs_review">{w.reasons.validation_failed}</span>;
}

export function WorkerChip({ worker, locality }: { worker: string; locality: string }) {
  const w = useWords();
  const Icon = locality === "local" ? HardDrive : Cloud;
  return (
    <span className="chip">
      <Icon aria-hidden />
      {worker}
      <span className="faint">{named(w.localities, locality)}</span>
    </span>
  );
}

export function ClassChip({ task }: { task: Task }) {
  const w = useWords();
  if (!task.data_class) return null;
  return (
    <span className={task.withheld ? "chip release" : "chip"} title={task.withheld ? w.withheld : undefined}>
      {task.withheld ? <LockKeyhole role="img" aria-label={w.withheld} /> : <Tag aria-hidden />}
      {task.data_class}
    </span>
  );
}

/** The time from one moment to another, or to now. */
export function Elapsed({ from, to }: { from: string; to: string | null }) {
  const now = useNow(!to);
  return span((to ? Date.parse(to) : now) - Date.parse(from));
}

/** A running task may be silent this long, in milliseconds, before that is pointed out. */
const quietLimit = 60_000;

/** Marks a running task that has shown no sign of life for a while, and so may have stalled. */
export function QuietPill({ task }: { task: Task }) {
  const w = useWords();
  const since = task.state === "running" ? task.last_activity_at : undefined;
  const now = useNow(!!since);
  const quiet = since ? now - Date.parse(since) : 0;
  return quiet > quietLimit && <span className="pill waiting">{w.holds.quiet(span(quiet))}</span>;
}
