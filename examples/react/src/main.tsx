import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { App } from "./app.tsx";
import { openDesk } from "./desk.ts";

const root = createRoot(document.body.appendChild(document.createElement("main")));

openDesk().then(
  (desk) =>
    root.render(
      <StrictMode>
        <App desk={desk} />
      </StrictMode>,
    ),
  (error: Error) => root.render(<p role="alert">{error.message}</p>),
);
