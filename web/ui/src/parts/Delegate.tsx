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

/** The fields under "More options", with their labels. They are here so that a new option needs no other file of the dashboard. */
const optionLabels = {
  class: { en: "Data class", ja: "データ区分" },
  access: { en: "Access", ja: "権限" },
  workspace: { en: "Workspace", ja: "作業場所" },
  check: { en: "Check", ja: "チェック" },
  files: { en: "Files, one a line", ja: "ファイル（1 行に 1 つ）" },
  after: { en: "After tasks, such as 3, 4", ja: "先に終えるタスク（例: 3, 4）" },
  minutes: { en: "Time limit in minutes", ja: "制限時間（分）" },
  extras: { en: "Worker options, one NAME=VALUE a line", ja: "職人のオプション（1 行に 1 つ、NAME=VALUE）" },
};

type Option = keyof typeof optionLabels;

/** The label of an option of a task, in the language of these words. */
export const optionLabel = (w: Words, name: Option) => optionLabels[name][w.locale === "ja" ? "ja" : "en"];

/** The form as it was typed. key makes sending it again, after a lost answer, start nothing twice. */
type Draft = Partial<Record<"worker" | "prompt" | "title" | "key" | Option, string>>;

const lines = (text = "") => text.split("\n").flatMap((line) => line.trim() || []);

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
  const [unfolded] = useState(Object.entries(draft).some(([name, value]) => name in optionLabels && value));
  const workers = choices?.workers.filter((worker) => !worker.problem) ?? [];
  const usual = workers.find((x) => x.for_master && !x.traits?.ticket) ?? workers.find((x) => x.traits?.script);
  // A draft keeps its worker even if that has gone, so that a prompt for one never goes to another.
  const workerName = draft.worker || (usual?.name ?? "");
  const worker = workers.find((x) => x.name === workerName);
  const workerOptions = workers.map((x): [string, string] => [x.name, `${x.name} (${named(w.localities, x.locality)})`]);
  if (workerName && !worker) workerOptions.unshift([workerName, `${workerName} (${w.form.unavailable})`]);
  const field = (key: keyof Draft) => ({
    value: draft[key] ?? "",
    onChange: (value: string) => store(JSON.stringify({ ...draft, worker: workerName, [key]: value, key: `auto:${crypto.randomUUID()}` })),
    labelled: true,
  });
  const option = (name: Option) => ({ ...field(name), label: optionLabel(w, name) });
  const input = (name: "title" | "after" | "minutes") => (
    <label className="field">
      <span>{name === "title" ? w.form.title : optionLabel(w, name)}</span>
      <input inputMode={name === "minutes" ? "decimal" : undefined} value={field(name).value} onChange={(e) => field(name).onChange(e.target.value)} />
    </label>
  );
  const send = async () => {
    const task = await post("/tasks", delegation(draft, workerName, w.form));
    store(JSON.stringify({ worker: draft.worker }));
    navigate(`/tasks/${task.id}`);
  };

  return (
    <Dialog title={w.form.open} confirm={w.form.submit} act={send} onClose={onClose}>
      <div className="fields">
        <Select label={w.form.worker} {...field("worker")} value={workerName} options={workerOptions} />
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
          <Select {...option("class")} options={[["", w.form.usual], ...(choices?.classes ?? [])]} />
          <Select {...option("access")} options={[["", w.form.usual], "read", "edit", "full"]} />
          <Select {...option("workspace")} options={[["", `${w.form.usual} (${choices?.workspace ?? ""})`], "auto", "worktree", "shared"]} />
          <Select {...option("check")} options={[["", w.form.usual], ["none", w.form.none], ...(choices?.checks ?? [])]} />
          {input("after")}
          {input("minutes")}
          <TextBox {...option("files")} />
          <TextBox {...option("extras")} />
        </div>
      </details>
    </Dialog>
  );
}
