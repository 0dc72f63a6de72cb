// The explorer's part of the page: questions, corrections, saving and export. See session.py.

class Editor {
  constructor(viewer) {
    const { state } = viewer.content;
    Object.assign(this, { viewer, state, fields: new Fields(state), questions: 0, queue: Promise.resolve() });
    Object.assign(byId("notice"), { textContent: state.notice, hidden: !state.notice });
    this.listen();
    viewer.onSelect = (item) => this.showSelected(item);
    this.fields.show(null);
    this.showState();
    this.say(state.status);
  }

  listen() {
    const { viewer, fields } = this;
    const onSubmit = (id, act) => {
      byId(id).onsubmit = (event) => {
        event.preventDefault();
        act();
      };
    };
    onSubmit("ask", () => this.ask(byId("sentence").value));
    onSubmit("naming", () => this.edit({ label: byId("label").value })); // the same label confirms it
    onSubmit("resize", () => this.edit());
    onSubmit("exporting", () => this.afterTyping("Exporting...", () => this.download()));
    byId("save").onclick = () => this.afterTyping("Saving...", () => this.call("save"));
    byId("delete").onclick = () => {
      fields.discard();
      this.correct("delete", { id: viewer.selectedId });
    };
    byId("prune").onclick = () => this.afterTyping("Working...", () => this.change("prune"));
    byId("undo").onclick = () => this.correct("undo");
    byId("add").onclick = () => this.setAdding(!viewer.onPlace);
    addEventListener("keydown", (event) => {
      if (event.key !== "Escape") return;
      if (viewer.onPlace) this.setAdding(false);
      else if (byId("editor").contains(event.target)) fields.discard();
    });
    addEventListener("beforeunload", (event) => fields.hasTyping && event.preventDefault());
    addEventListener("focus", () => this.inTurn(() => this.catchUp()).catch(() => {}));
  }

  // Requests go in the order of the user's actions, so that Save follows the edit before it.
  inTurn(work) {
    const done = this.queue.then(work);
    this.queue = done.catch(() => {});
    return done;
  }

  async post(action, values) {
    const body = JSON.stringify({ ...values, revision: this.state.revision });
    const request = { method: "POST", headers: { "Content-Type": "application/json" }, body };
    const response = await fetch(`api/${action}${location.search}`, request).catch(() => {
      throw new Error("The explorer has stopped. Start it again, and open the address that it prints.");
    });
    if (!response.ok) throw new Error(await response.text());
    return response;
  }

  // Every reply brings the room's state, and its objects if they have changed.
  async call(action, values = {}) {
    const reply = await (await this.post(action, values)).json();
    this.state = reply.state;
    if (reply.panels) this.viewer.setPanels(reply.panels);
    this.showState();
    return reply;
  }

  // Another tab may have corrected or saved the room.
  async catchUp(action = "state", values = {}) {
    const { status } = this.state;
    const reply = await this.call(action, values);
    if (this.state.status !== status) this.say(this.state.status);
    return reply;
  }

  // Says `progress` until the work is done, and then its note and the room's status, or its error.
  act(progress, work) {
    this.say(progress);
    return this.inTurn(async () => {
      this.say(progress);
      const note = (await work())?.note;
      this.say(note ? `${note} ${this.state.status}` : this.state.status);
    }).catch((error) => this.say(error.message, "error"));
  }

  // What is still in the fields belongs to the room that the user sees, so it goes first.
  afterTyping(progress, work) {
    const values = this.fields.hasTyping && this.fields.take();
    return this.act(progress, async () => {
      if (values) await this.send(values);
      return work();
    });
  }

  edit(more = {}) {
    const values = { ...this.fields.take(), ...more };
    return this.act("Working...", () => this.send(values));
  }

  send(values) {
    return this.change("edit", values).catch((error) => {
      this.fields.giveBack(values);
      throw error;
    });
  }

  correct(action, values) {
    return this.act("Working...", () => this.change(action, values));
  }

  // The answer on show was about the room as it was, so it goes.
  async change(action, values) {
    const reply = await this.call(action, values);
    const id = reply.added ?? this.viewer.selectedId;
    this.viewer.answer = null;
    this.viewer.select(this.viewer.items.find((item) => item.id === id), true);
    if (reply.added !== undefined) {
      byId("box").open = true;
      byId("label").select();
    }
    return reply;
  }

  async ask(sentence) {
    const number = ++this.questions;
    if (!sentence.trim()) return this.viewer.setAnswer(null);
    this.viewer.setAnswer({ sentence, verdict: "Looking...", rows: [] });
    const failed = (error) => ({ answer: { sentence, verdict: error.message, rows: [], isError: true } });
    const { answer } = await this.inTurn(() => this.catchUp("ask", { sentence })).catch(failed);
    if (number === this.questions) this.viewer.setAnswer(answer);
  }

  setAdding(isAdding) {
    const place = (point) => {
      this.setAdding(false);
      if (point) this.correct("add", { point });
    };
    this.viewer.onPlace = isAdding ? place : null;
    byId("room").classList.toggle("placing", isAdding);
    byId("add").setAttribute("aria-pressed", isAdding);
    this.say(isAdding ? "Click the object in the room. Escape cancels." : this.state.status);
  }

  async download() {
    const suffix = byId("export").value;
    const response = await this.post("export", { suffix });
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: `${document.title}-objects.${suffix}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  // As in a spreadsheet, what was typed is applied when the user moves on to another object.
  showSelected(selected) {
    const { fields } = this;
    const item = selected?.details ? selected : null;
    if (item === fields.item) return;
    if (item?.id !== fields.item?.id) {
      if (this.viewer.onPlace) this.setAdding(false);
      if (fields.hasTyping) this.edit();
    }
    fields.show(item);
    const choice = ({ label, score }) =>
      element("button", { onclick: () => this.edit({ label }) }, `${label} ${score.toFixed(2)}`);
    const guesses = item?.details.next_labels ?? [];
    byId("guesses").replaceChildren(...(guesses.length ? ["Or rename it to", ...guesses.map(choice)] : []));
  }

  // No button goes away, since the second click of two would land on another.
  showState() {
    const { lastStep, lowConfidence } = this.state;
    Object.assign(byId("undo"), { disabled: !lastStep, title: lastStep && `Undo ${lastStep}` });
    Object.assign(byId("prune"), { disabled: !lowConfidence, textContent: `Remove the ${lowConfidence} of low confidence` });
    if (lowConfidence) byId("prune").hidden = false;
  }

  say(text, className = "") {
    Object.assign(byId("status"), { textContent: text, className });
  }
}

new Editor(viewer);
