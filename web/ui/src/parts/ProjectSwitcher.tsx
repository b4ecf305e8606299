import { useMutation, useQuery } from "@tanstack/react-query";
import { ChevronsUpDown } from "lucide-react";
import { useId } from "react";
import { get, post } from "../api/http";
import type { Project } from "../api/schema";
import { baseName, plain } from "../format";
import { useWords, type Words } from "../words";
import { Problem } from "./basics";

/** The project's name, which opens a list of all the user's projects. Only choosing one starts its hub. */
export function ProjectSwitcher({ path }: { path: string }) {
  const w = useWords();
  const list = useId();
  // Other projects' events do not reach this page.
  const projects = useQuery({ queryKey: ["projects"], queryFn: () => get("/projects"), refetchInterval: 30_000 });
  const opening = useMutation({
    mutationFn: (chosen: string) => post("/projects/open", { path: chosen }),
    onSuccess: (link) => location.assign(link.url),
    meta: { reads: true },
  });
  const elsewhere = projects.data?.reduce((sum, p) => sum + (p.current || p.gone ? 0 : p.needs_you), 0) ?? 0;
  return (
    <>
      <button className="quiet switcher" popoverTarget={list} title={path} aria-description={w.projects.open} onClick={() => void projects.refetch()}>
        <strong>{baseName(path)}</strong>
        <ChevronsUpDown aria-hidden />
        {elsewhere > 0 && (
          <span className="count urgent" title={w.projects.elsewhere}>
            {elsewhere}
          </span>
        )}
      </button>
      <section id={list} popover="auto" className="card projects" aria-label={w.projects.title}>
        <Problem error={opening.error ?? projects.error} />
        {projects.data?.map((p) => (
          <button
            key={p.state_dir}
            className="quiet"
            aria-current={p.current || undefined}
            aria-busy={opening.isPending && opening.variables === p.path}
            disabled={p.gone}
            popoverTarget={p.current ? list : undefined}
            onClick={() => p.current || opening.isPending || opening.mutate(p.path)}
          >
            <strong>{plain(baseName(p.path))}</strong>
            {p.needs_you > 0 && <span className="count urgent">{p.needs_you}</span>}
            <span className="faint">{plain(p.path)}</span>
            <span>{describe(p, w.projects)}</span>
          </button>
        ))}
      </section>
    </>
  );
}

function describe(p: Project, w: Words["projects"]): string {
  if (p.problem) return plain(p.problem);
  const kinds = ["questions", "failed", "to_decide", "accounts", "running", "queued"] as const;
  const parts = kinds.flatMap((kind) => (p[kind] > 0 ? w[kind](p[kind]) : []));
  const state = p.gone ? w.gone : !p.hub_running && p.running + p.queued > 0 ? w.stopped : "";
  return [...parts, state].filter(Boolean).join(" · ") || w.quiet;
}
