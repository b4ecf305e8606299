import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { post } from "../api/http";
import type { Acceptance, Task } from "../api/schema";
import { useSeenChanges } from "../seen";
import { useWords } from "../words";
import { Output, Problem, Select, TextBox } from "./basics";
import { Dialog } from "./Dialog";

/** Returns the function that accepts a task as the operator has seen it. */
function useAccept(task: Task) {
  const [seen] = useSeenChanges(task);
  return (how?: Acceptance) => post("/tasks/{id}/accept", { ...(seen ?? { attempt: task.attempts }), state: task.state, reason: task.reason, ...how }, task.id);
}

/** Accepts a task with one click. Its refusal is shown only while it is about the same work. */
export function useQuickAccept(task: Task) {
  const [seen] = useSeenChanges(task);
  const subject = `${task.attempts} ${task.changes?.state} ${JSON.stringify(seen)}`;
  const accept = useAccept(task);
  const mutation = useMutation<Task, Error, string>({ mutationFn: () => accept() });
  const error = mutation.variables === subject ? mutation.error : null;
  return { error, isPending: mutation.isPending, click: () => mutation.isPending || mutation.mutate(subject) };
}

/** Asks how a task's changes are to land, and warns if they have failed their check. */
export function AcceptDialog({ task, onClose }: { task: Task; onClose: () => void }) {
  const w = useWords().actions;
  const accept = useAccept(task);
  const [how, setHow] = useState("files");
  const [branch, setBranch] = useState("");
  const [message, setMessage] = useState("");
  const failed = task.check_result === "failed";
  const act = () => accept(how === "files" ? {} : how === "commit" ? { commit: true, message } : { branch: branch.trim(), message });
  return (
    <Dialog title={w.acceptTitle(task.id)} confirm={failed ? w.acceptAnyway : w.accept} danger={failed} act={act} onClose={onClose}>
      {failed && <Problem error={new Error(w.checkFailed(task.check ?? ""))} />}
      {failed && task.error && <Output text={task.error} />}
      {task.workspace !== "shared" && <Select label={w.landAs} labelled value={how} onChange={setHow} options={Object.entries(w.landings)} />}
      {how === "branch" && (
        <label className="field">
          <span>{w.branch}</span>
          <input required pattern=".*\S.*" value={branch} onChange={(e) => setBranch(e.target.value)} />
        </label>
      )}
      {how !== "files" && <TextBox label={w.commitMessage} labelled value={message} onChange={setMessage} />}
    </Dialog>
  );
}
