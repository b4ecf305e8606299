import type { Status } from "../api/schema";
import { plain, when } from "../format";
import { named, useWords } from "../words";
import { WorkerChip } from "./marks";

const tones: Record<string, string> = { online: "done", offline: "needs_review", refused: "needs_review" };

/** The other machines, if there are any. */
export function Nodes({ status }: { status: Status }) {
  const w = useWords();
  const nodes = status.nodes?.filter(({ state }) => state !== "events") ?? [];
  if (nodes.length === 0 && !status.cluster_problem) return null;
  return (
    <section className="card nodes">
      <h2>{w.nodes.title}</h2>
      {status.cluster_problem && <p className="problem">{plain(status.cluster_problem)}</p>}
      <ul>
        {nodes.map((node) => (
          <li key={node.name} className="chips">
            <WorkerChip worker={node.name} locality={node.locality} />
            <span>
              <span className={`dot ${tones[node.state] ?? "queued"}`} />
              {named(w.nodes.states, node.state)}
            </span>
            <span className="faint">
              {[
                node.state === "online" ? w.nodes.running(node.running, node.concurrency) : node.last_seen && w.nodes.seen(when(node.last_seen, w.locale)),
                node.workers.join(", "),
                plain(node.problem ?? ""),
              ]
                .filter(Boolean)
                .join(" · ")}
            </span>
          </li>
        ))}
      </ul>
    </section>
  );
}
