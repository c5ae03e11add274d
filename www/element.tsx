// `ripieno/viewer`: importing it defines <ripieno-viewer>.
import { signal } from "@preact/signals";
import { render } from "preact";
import type { Session } from "ripieno";
import type { Controls } from "./run/controls.ts";
import { Run } from "./run/run.ts";
import { Selection } from "./run/selection.ts";
import { messageOf } from "./run/words.ts";
import { styleSheet, viewerStyles } from "./styles/index.ts";
import { Captions } from "./views/captions.tsx";
import { onTransportKey } from "./views/transport.tsx";
import { Viewer } from "./views/viewer.tsx";

/** A sentence that is shown from event `seq` until the next one. */
export interface ViewerCaption {
  seq: number;
  text: string;
}

export type Journal = string | Iterable<string>;

// A page that is rendered on a server imports this where there is no DOM.
const Base: typeof HTMLElement = globalThis.HTMLElement ?? class {};

function controlsOf(session: Session): Controls {
  return { send: session.run, submit: session.submit, stop: session.stop };
}

/**
 * Shows a live session or a saved run. It fires `load` once the run is shown, or `error` with the
 * cause as `detail`. Attributes: `src`, `heading`, `readonly` and `theme` (`light` or `dark`).
 */
export class RipienoViewer extends Base {
  static readonly observedAttributes: string[] = ["src", "heading", "readonly"];
  readonly #frame = document.createElement("div");
  readonly #prompt = signal("");
  #session: Session | undefined;
  #journal: Journal | undefined;
  #captions: ViewerCaption[] = [];
  #shown: { run: Run; selection: Selection; controls: Controls | undefined } | undefined;
  #loading: object | undefined;

  constructor() {
    super();
    const shadow = this.attachShadow({ mode: "open" });
    shadow.adoptedStyleSheets = [styleSheet(viewerStyles)];
    shadow.append(this.#frame);
    this.#frame.className = "ripieno";
    // A click anywhere gives it the keys.
    this.#frame.tabIndex = -1;
    this.#frame.addEventListener("keydown", (event) => this.#shown && onTransportKey(this.#shown.run, event));
    // What was set before the element was defined would hide these accessors.
    for (const name of ["session", "journal", "captions"]) {
      if (!Object.hasOwn(this, name)) continue;
      const value: unknown = Reflect.get(this, name);
      Reflect.deleteProperty(this, name);
      Reflect.set(this, name, value);
    }
  }

  /** A local or a remote session to follow. The element never closes it. */
  get session(): Session | undefined {
    return this.#session;
  }

  set session(session: Session | undefined) {
    if (session === this.#session) return;
    this.#session = session;
    this.#journal = undefined;
    void this.#load();
  }

  /** A saved run: its text or its lines. */
  get journal(): Journal | undefined {
    return this.#journal;
  }

  set journal(journal: Journal | undefined) {
    if (journal === this.#journal) return;
    this.#journal = journal;
    this.#session = undefined;
    void this.#load();
  }

  get captions(): ViewerCaption[] {
    return this.#captions;
  }

  set captions(captions: ViewerCaption[]) {
    this.#captions = captions.toSorted((a, b) => a.seq - b.seq);
    this.#draw();
  }

  /** The event that is shown. */
  get cursor(): number {
    return this.#shown?.run.player.cursor.peek() ?? 0;
  }

  set cursor(seq: number) {
    this.#shown?.run.player.seek(Math.trunc(seq) || 0);
  }

  connectedCallback(): void {
    void this.#load();
  }

  disconnectedCallback(): void {
    this.#clear();
  }

  attributeChangedCallback(name: string): void {
    if (name === "src") void this.#load();
    else this.#draw();
  }

  #clear(): void {
    this.#shown?.run.player.pause();
    this.#shown?.run.unfollow();
    this.#shown = undefined;
    this.#loading = undefined;
    render(null, this.#frame);
  }

  async #load(): Promise<void> {
    this.#clear();
    const key = {};
    this.#loading = key;
    // Several changes in a row make one load.
    await undefined;
    const [session, src] = [this.#session, this.getAttribute("src")];
    if (this.#loading !== key || !this.isConnected || (!session && this.#journal === undefined && !src))
      return;
    try {
      const run = await Run.open(session ? [] : (this.#journal ?? (await fetchText(src as string))));
      if (this.#loading !== key) return;
      if (session) run.follow(session);
      this.#shown = { run, selection: new Selection(), controls: session && controlsOf(session) };
      this.#draw();
      this.dispatchEvent(new Event("load"));
    } catch (error) {
      if (this.#loading !== key) return;
      const message = (
        <p role="alert" class="banner problem">
          The run could not be shown: {messageOf(error)}
        </p>
      );
      render(message, this.#frame);
      this.dispatchEvent(new CustomEvent("error", { detail: error }));
    }
  }

  #draw(): void {
    if (!this.#shown) return;
    const { run, controls, ...rest } = this.#shown;
    const captions = this.#captions;
    const title = this.getAttribute("heading") ?? (controls ? "Live session" : "Saved run");
    render(
      <Viewer
        {...rest}
        run={run}
        controls={this.hasAttribute("readonly") ? undefined : controls}
        prompt={this.#prompt}
        heading={
          <Captions
            run={run}
            title={title}
            intro=""
            captioner={captions.length > 0 ? () => captions : undefined}
          />
        }
      />,
      this.#frame,
    );
  }
}

async function fetchText(url: string): Promise<string> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} answered HTTP ${response.status}.`);
  return response.text();
}

if (globalThis.customElements && !customElements.get("ripieno-viewer")) {
  customElements.define("ripieno-viewer", RipienoViewer);
}

declare global {
  interface HTMLElementTagNameMap {
    "ripieno-viewer": RipienoViewer;
  }
}
