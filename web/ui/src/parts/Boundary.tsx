import { CircleAlert } from "lucide-react";
import { Component, type ReactNode } from "react";
import type { Words } from "../words";
import { Empty } from "./basics";

/** Keeps the rest of the dashboard when a page fails, as one does whose script an upgraded hub no longer has. */
export class Boundary extends Component<{ words: Words; children: ReactNode }, { failed: boolean }> {
  state = { failed: false };

  static getDerivedStateFromError = () => ({ failed: true });

  render() {
    const { words, children } = this.props;
    if (!this.state.failed) return children;
    return (
      <Empty icon={CircleAlert} title={words.broken} top>
        <button onClick={() => location.reload()}>{words.reload}</button>
      </Empty>
    );
  }
}
