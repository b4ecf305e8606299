import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { queries } from "./api/queries";
import { signInByLink } from "./api/signIn";
import { App } from "./App";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/tasks.css";
import "./styles/readers.css";

void signInByLink().then((signInError) =>
  createRoot(document.getElementById("root")!).render(
    <StrictMode>
      <QueryClientProvider client={queries}>
        <App signInError={signInError} />
      </QueryClientProvider>
    </StrictMode>,
  ),
);
