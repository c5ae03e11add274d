// The site.
import { render } from "preact";
import { App } from "./app/app.tsx";
import { recall } from "./app/storage.ts";
import { Workbench } from "./app/workbench.ts";
import { messageOf } from "./run/words.ts";
import appStyles from "./styles/app.css";
import { styleSheet, viewerStyles } from "./styles/index.ts";

document.adoptedStyleSheets = [styleSheet(viewerStyles + appStyles)];
document.documentElement.style.colorScheme = recall<string>("theme") ?? "";

const workbench = new Workbench();
workbench.start(new URLSearchParams(location.search)).then(
  () => render(<App workbench={workbench} />, document.body),
  (error) => {
    const message = (
      <p role="alert" class="banner problem">
        Ripieno could not start: {messageOf(error)}
      </p>
    );
    render(message, document.body);
  },
);
