// Two scripted workers edit one project at once and collide on a file. It runs in every host.

export const PROJECT = {
  "src/config.js": "\ufeffexport const port = 80;\r\nexport const debug = true;\r\n",
  "src/server.js": "listen(80);\n",
  "notes.txt": "TODO: debug",
};

export const EXPECTED = {
  "src/config.js": "\ufeffexport const port = 8080;\r\nexport const debug = false;\r\n",
  "src/server.js": "listen(port);\n",
  "docs/notes.txt": "DONE: debug",
};

function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return Object.assign(opened, { open });
}

const call = (name, args = {}) => ({ calls: [{ name, arguments: args }] });

export async function collide({ createSession, scriptedModel, workspace }) {
  const [debugHasRead, portHasWritten] = [gate(), gate()];
  const path = "src/config.js";
  // What a model would do: rewrite the file from the text that it last read.
  const rewrite = (text) => call("write_file", { path, content: text.replace("true", "false") });
  const steps = {
    "/root": [
      () => call("spawn_agent", { task_name: "port", message: "Use port 8080." }),
      () => call("spawn_agent", { task_name: "debug", message: "Turn debugging off." }),
      () => call("wait_agent"),
    ],
    "/root/port": [
      () => call("search", { pattern: "\\b80\\b" }),
      async () => {
        await debugHasRead;
        const input = `*** Begin Patch
*** Update File: ${path}
-export const port = 80;
+export const port = 8080;
*** Update File: src/server.js
-listen(80);
+listen(port);
*** End Patch`;
        return call("apply_patch", { input });
      },
      () => portHasWritten.open(),
    ],
    "/root/debug": [
      () => call("read_file", { path }),
      async (text) => {
        debugHasRead.open();
        await portHasWritten;
        return rewrite(text);
      },
      () => call("read_file", { path }),
      rewrite,
      () =>
        call("shell", { command: "mkdir docs && mv notes.txt docs && sed -i s/TODO/DONE/ docs/notes.txt" }),
    ],
  };
  const model = scriptedModel(
    async ({ agent, step, outputs }) => (await steps[agent][step]?.(outputs.at(-1))) ?? "Done.",
  );
  const ws = await workspace(PROJECT, { shell: true });
  const session = await createSession({ model, tools: ws.tools });
  const failures = [];
  session.on((event) => {
    if (event.type === "tool_finished" && event.item.failed) failures.push([event.agent, event.item.text]);
  });
  await session.run("Change the settings, with two workers.");
  await session.close();
  return { failures, files: ws.files(), diff: ws.diff() };
}
