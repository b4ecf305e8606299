import { useState } from "react";
import { post } from "../api/http";
import { useChoices, useToRelease } from "../api/queries";
import type { Task } from "../api/schema";
import { visible } from "../format";
import { useSeenChanges } from "../seen";
import { useWords } from "../words";
import { AcceptDialog, useQuickAccept } from "./Accept";
import { Output, Problem, Select } from "./basics";
import { Dialog } from "./Dialog";
import { hasEnded } from "./marks";

/** What can be done to a task in its state. */
export function Actions({ task }: { task: Task }) {
  const w = useWords().actions;
  // The task as it was when its dialog opened, so that the dialog does not change under the operator.
  const [asking, ask] = useState<{ about: "accept" | "cancel" | "reject" | "retry" | "release" | "undo"; task: Task }>();
  const accept = useQuickAccept(task);
  const ended = hasEnded(task);
  const isRejected = task.changes?.state === "rejected" && !task.withheld;
  const canLand = task.unmerged || isRejected || task.changes?.state === "undone" || task.changes?.only_on_branch;
  const acceptable = (ended && canLand) || task.to_release || task.state === "needs_review" || (task.traits?.ticket && task.state === "running");
  const failed = task.check_result === "failed" && !task.to_release;
  const onClose = () => ask(undefined);

  return (
    <div className="actions">
      <div className="controls">
        {task.state !== "done" && task.state !== "cancelled" && (
          <button className="wary" onClick={() => ask({ about: "cancel", task })}>
            {ended ? w.dismiss : w.cancel}
          </button>
        )}
        {task.state === "done" && task.unmerged && (
          <button className="wary" onClick={() => ask({ about: "reject", task })}>
            {w.reject}
          </button>
        )}
        {ended && <button onClick={() => ask({ about: "retry", task })}>{w.retry}</button>}
        {ended && task.changes?.state === "landed" && !canLand && !task.released && <button onClick={() => ask({ about: "undo", task })}>{w.undo}</button>}
        {ended && canLand && task.workspace !== "shared" && <button onClick={() => ask({ about: "accept", task })}>{w.acceptAs}</button>}
        {acceptable && (
          <button className={task.unmerged && task.state !== "cancelled" && !failed ? "primary" : undefined} aria-busy={accept.isPending} onClick={() => (failed ? ask({ about: "accept", task }) : accept.click())}>
            {task.to_release ? w.keep : canLand ? w.merge : w.accept}
          </button>
        )}
        {ended && (task.withheld || task.to_release) && (
          <button className="primary" onClick={() => ask({ about: "release", task })}>
            {w.release}
          </button>
        )}
      </div>
      <Problem error={accept.error} />
      {asking?.about === "accept" && <AcceptDialog task={asking.task} onClose={onClose} />}
      {asking?.about === "cancel" && <Cancel task={asking.task} onClose={onClose} />}
      {asking?.about === "reject" && <Reject task={asking.task} onClose={onClose} />}
      {asking?.about === "retry" && <Retry task={asking.task} onClose={onClose} />}
      {asking?.about === "undo" && <Undo task={asking.task} onClose={onClose} />}
      {asking?.about === "release" && <Release task={asking.task} onClose={onClose} />}
    </div>
  );
}

function Cancel({ task, onClose }: { task: Task; onClose: () => void }) {
  const w = useWords().actions;
  const [title, confirm, hint] = hasEnded(task) ? [w.dismissTitle, w.dismiss, w.dismissHint] : [w.cancelTitle, w.cancel, w.cancelHint];
  return (
    <Dialog title={title(task.id)} confirm={confirm} danger act={() => post("/tasks/{id}/cancel", undefined, task.id)} onClose={onClose}>
      <p>{hint}</p>
    </Dialog>
  );
}

function Reject({ task, onClose }: { task: Task; onClose: () => void }) {
  const w = useWords().actions;
  return (
    <Dialog title={w.rejectTitle(task.id)} confirm={w.rejectNow} danger act={() => post("/tasks/{id}/reject", undefined, task.id)} onClose={onClose}>
      <p>{w.rejectHint}</p>
    </Dialog>
  );
}

function Retry({ task, onClose }: { task: Task; onClose: () => void }) {
  const w = useWords();
  const [worker, setWorker] = useState(task.worker);
  const usable = useChoices().data?.workers.flatMap(({ name, problem }) => (problem ? [] : name)) ?? [];
  return (
    <Dialog title={w.actions.retryTitle(task.id)} confirm={w.actions.retry} act={() => post("/tasks/{id}/retry", { worker: worker === task.worker ? "" : worker }, task.id)} onClose={onClose}>
      <p>{w.actions.retryHint}</p>
      <Select label={w.form.worker} labelled value={worker} onChange={setWorker} options={[...new Set([task.worker, ...usable])]} />
    </Dialog>
  );
}

function Undo({ task, onClose }: { task: Task; onClose: () => void }) {
  const w = useWords().actions;
  const { files = [], more_files } = task.changes ?? {};
  return (
    <Dialog title={w.undoTitle(task.id)} confirm={w.undoNow} danger act={() => post("/tasks/{id}/undo", undefined, task.id)} onClose={onClose}>
      <p>{w.undoHint}</p>
      <Output text={(more_files ? [...files, "…"] : files).join("\n")} />
    </Dialog>
  );
}

function Release({ task, onClose }: { task: Task; onClose: () => void }) {
  const { actions: w, outdated } = useWords();
  const [seen] = useSeenChanges(task);
  const { data, error } = useToRelease(task.id);
  if (!data) return <Problem error={error} />;
  const { whole, changes } = data;
  const release = () => post("/tasks/{id}/release", { attempt: changes.attempt, changes_hash: changes.changes_hash }, task.id);
  return (
    <Dialog title={w.releaseTitle(task.id)} confirm={w.releaseNow} danger act={release} onClose={onClose}>
      <p>{w.releaseHint}</p>
      {seen && seen.changes_hash !== changes.changes_hash && <p className="callout warning">{outdated.release}</p>}
      <Output text={`${whole.result}\n${whole.error}`.trim()} />
      {whole.outputs && (
        <>
          <p>{w.releaseFiles}</p>
          <Output text={whole.outputs.join("\n")} />
          {(changes.more || /^(Binary f|F)iles .* differ/m.test(changes.diff) || changes.diff.includes("\ufffd")) && <p className="callout warning">{w.releaseUnshown}</p>}
          {changes.diff && <Output text={visible(changes.diff.replaceAll("\r\n", "\n"))} />}
        </>
      )}
    </Dialog>
  );
}
