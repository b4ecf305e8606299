import { Plus } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { post } from "../api/http";
import { useChoices } from "../api/queries";
import type { Delegation } from "../api/schema";
import { useDraft } from "../state";
import { named, useWords, type Words } from "../words";
import { Problem, Select, TextBox } from "./basics";
import { Dialog } from "./Dialog";

/** The form as it was typed. key makes sending it again, after a lost answer, start nothing twice. */
type Draft = Partial<Record<"worker" | "prompt" | "title" | "class" | "access" | "workspace" | "check" | "files" | "after" | "minutes" | "extras" | "key", string>>;

const lines = (text = "") => text.split("\n").flatMap((line) => line.trim() || []);

const optional = ["class", "access", "workspace", "check", "files", "after", "minutes", "extras"] as const;

/** Throws rather than drop what it cannot read, which would start the task too early or without its limit. */
function delegation(draft: Draft, worker: string, w: Words["form"]): Delegation {
  const after = (draft.after ?? "").normalize("NFKC");
  const minutes = Number((draft.minutes ?? "").normalize("NFKC"));
  if (/[^\d\s,、#]/.test(after)) throw new Error(w.badAfter);
  if (!Number.isFinite(minutes) || minutes < 0) throw new Error(w.badMinutes);
  return {
    worker,
    prompt: draft.prompt ?? "",
    title: draft.title,
    key: draft.key,
    data_class: draft.class,
    access: draft.access as Delegation["access"],
    workspace: draft.workspace as Delegation["workspace"],
    check: draft.check,
    files: lines(draft.files),
    depends_on: after.match(/\d+/g)?.map(Number),
    timeout_sec: minutes * 60,
    options: Object.fromEntries(lines(draft.extras).map((line) => [line.replace(/\s*=.*/, ""), line.replace(/^[^=]*=?\s*/, "")])),
  };
}

export function NewTask() {
  const w = useWords();
  const [open, setOpen] = useState(false);
  return (
    <>
      <button className="primary" onClick={() => setOpen(true)}>
        <Plus aria-hidden />
        {w.form.open}
      </button>
      {open && <Form onClose={() => setOpen(false)} />}
    </>
  );
}

function Form({ onClose }: { onClose: () => void }) {
  const w = useWords();
  const [, navigate] = useLocation();
  const { data: choices, error } = useChoices();
  const [stored, store] = useDraft("delegation");
  const draft = JSON.parse(stored || "{}") as Draft;
  // Options left in a draft are in view, so that none is sent unseen.
  const [unfolded] = useState(optional.some((name) => draft[name]));
  const field = (name: keyof Draft) => ({
    value: draft[name] ?? "",
    onChange: (value: string) => store(JSON.stringify({ ...draft, [name]: value, key: `auto:${crypto.randomUUID()}` })),
    labelled: true,
  });
  const input = (name: "title" | "after" | "minutes") => (
    <label className="field">
      <span>{w.form[name]}</span>
      <input inputMode={name === "minutes" ? "decimal" : undefined} value={field(name).value} onChange={(e) => field(name).onChange(e.target.value)} />
    </label>
  );
  const workers = choices?.workers.filter((worker) => !worker.problem) ?? [];
  const worker =
    workers.find(({ name }) => name === draft.worker) ?? workers.find((x) => x.for_master && x.kind !== "master") ?? workers.find(({ kind }) => kind === "shell");
  const send = async () => {
    const task = await post("/tasks", delegation(draft, worker?.name ?? "", w.form));
    store(JSON.stringify({ worker: draft.worker }));
    navigate(`/tasks/${task.id}`);
  };

  return (
    <Dialog title={w.form.open} confirm={w.form.submit} act={send} onClose={onClose}>
      <div className="fields">
        <Select label={w.form.worker} {...field("worker")} value={worker?.name ?? ""} options={workers.map((x) => [x.name, `${x.name} (${named(w.localities, x.locality)})`])} />
        {input("title")}
      </div>
      <p className="aside" lang="en">
        {worker?.abilities}
      </p>
      {!choices && <Problem error={error} />}
      <TextBox label={w.form.prompt} rows={7} required {...field("prompt")} />
      <details open={unfolded}>
        <summary>{w.form.options}</summary>
        <div className="fields">
          <Select label={w.form.class} {...field("class")} options={[["", w.form.usual], ...(choices?.classes ?? [])]} />
          <Select label={w.form.access} {...field("access")} options={[["", w.form.usual], "read", "edit", "full"]} />
          <Select label={w.form.workspace} {...field("workspace")} options={[["", `${w.form.usual} (${choices?.workspace ?? ""})`], "shared", "worktree"]} />
          <Select label={w.form.check} {...field("check")} options={[["", w.form.none], ...(choices?.checks ?? [])]} />
          {input("after")}
          {input("minutes")}
          <TextBox label={w.form.files} {...field("files")} />
          <TextBox label={w.form.extras} {...field("extras")} />
        </div>
      </details>
    </Dialog>
  );
}
