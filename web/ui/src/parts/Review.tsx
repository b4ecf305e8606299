import { Link } from "wouter";
import type { Review as Opinion } from "../api/schema";
import { plain } from "../format";
import { named, useWords } from "../words";

/** A reviewer's verdict with all of its findings, since some may be on lines that the diff does not have. */
export function Review({ review }: { review: Opinion }) {
  const w = useWords().review;
  if (!review.task) return null;
  return (
    <section className="card review" aria-label={w.title}>
      <header className="card-title">
        <h2>{w.title}</h2>
        <span className={`pill ${review.verdict === "approve" ? "done" : review.verdict === "pending" ? "running" : "needs_review"}`}>{named(w.verdicts, review.verdict ?? "")}</span>
        {review.outdated && <span className="pill waiting">{w.outdated}</span>}
        <Link className="end" href={`/tasks/${review.task}`}>{`#${review.task} ${review.worker}`}</Link>
      </header>
      {review.findings?.map((finding, i) => (
        <p key={i} className="card-body prose">
          <code>{`${plain(finding.file)}:${finding.line}`}</code> {plain(finding.text)}
        </p>
      ))}
    </section>
  );
}
