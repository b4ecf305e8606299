import { Hourglass } from "lucide-react";
import type { Hold } from "../api/schema";
import { plain, span, when } from "../format";
import { useNow } from "../state";
import { useWords } from "../words";
import { Hint } from "./basics";

/** The accounts that cannot work, or could not, and until when. */
export function Holds({ holds = [] }: { holds?: Hold[] | undefined }) {
  const w = useWords();
  return holds.map((hold) => (
    <p key={hold.since + hold.workers.join()} className={`callout hold ${hold.until ? "cancelled" : "warning"}`}>
      <Hourglass aria-hidden />
      <span>
        <strong>
          {hold.workers.join(", ")}: {w.holds.causes[hold.cause]}
        </strong>{" "}
        {hold.until && w.holds.past(when(hold.since, w.locale, false), when(hold.until, w.locale, false))}
        {hold.resume_at && (hold.cause === "usage_limit" ? <Resumes at={hold.resume_at} /> : <Hint text={w.holds.remedy} />)}
        <span className="faint">{plain(hold.error).split("\n")[0]}</span>
      </span>
    </p>
  ));
}

/** When something is next tried, by the reader's clock. */
export function Resumes({ at }: { at: string }) {
  const w = useWords();
  const left = Date.parse(at) - useNow();
  return left > 0 ? w.holds.resumes(when(at, w.locale, false), span(left)) : w.holds.due;
}
