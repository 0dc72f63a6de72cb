// The explorer's part of the page: questions, corrections, saving and export. See session.py.

class Editor {
  constructor(viewer) {
    Object.assign(this, { viewer, state: viewer.content.state, questions: 0 });
    for (const part of document.querySelectorAll("[data-live]")) part.hidden = false;
    const onSubmit = (id, act) => {
      byId(id).onsubmit = (event) => {
        event.preventDefault();
        act();
      };
    };
    onSubmit("ask", () => this.ask(byId("sentence").value));
    onSubmit("naming", () => this.correct("rename", { id: viewer.selectedId, label: byId("label").value }));
    onSubmit("resize", () => this.resize());
    byId("delete").onclick = () => this.correct("delete", { id: viewer.selectedId });
    byId("prune").onclick = () => this.correct("prune");
    byId("undo").onclick = () => this.correct("undo");
    byId("add").onclick = () => this.startAdding();
    byId("save").onclick = () => this.act(() => this.call("save"));
    byId("export").onchange = () => this.act(() => this.download());
    addEventListener("focus", () => this.call("state").catch(() => {})); // another tab may have corrected it
    viewer.onSelect = (item) => this.showSelected(item);
    this.showSelected(viewer.selected);
    this.showState();
  }

  async post(action, values) {
    const body = JSON.stringify({ ...values, revision: this.state.revision });
    const request = { method: "POST", headers: { "Content-Type": "application/json" }, body };
    const response = await fetch(`api/${action}`, request).catch(() => {
      throw new Error("The explorer has stopped. Start it again, and reload this page.");
    });
    if (!response.ok) throw new Error(await response.text());
    return response;
  }

  // Every reply brings the room's state, and its objects if they have changed.
  async call(action, values = {}) {
    const reply = await (await this.post(action, { ...values, session: this.state.session })).json();
    if (reply.state.revision >= this.state.revision) {
      this.state = reply.state;
      if (reply.panels) this.viewer.setPanels(reply.panels);
      this.showState();
    }
    return reply;
  }

  async act(work) {
    try {
      await work();
    } catch (error) {
      this.say(error.message, "error");
    }
  }

  async ask(sentence) {
    const number = ++this.questions;
    if (!sentence.trim()) return this.viewer.setAnswer(null);
    this.viewer.setAnswer({ sentence, verdict: "Looking...", rows: [] });
    const failed = (error) => ({ answer: { sentence, verdict: error.message, rows: [], isError: true } });
    const { answer } = await this.call("ask", { sentence }).catch(failed);
    if (number === this.questions) this.viewer.setAnswer(answer);
  }

  // The answer on show was about the room as it was, so it goes.
  correct(action, values) {
    return this.act(async () => {
      const { added } = await this.call(action, values);
      const id = added ?? this.viewer.selectedId;
      this.viewer.answer = null;
      this.viewer.select(this.viewer.items.find((item) => item.id === id), true);
      if (added === undefined) return;
      byId("box").open = true;
      byId("label").select();
    });
  }

  // Only what was typed over is sent, since the fields show rounded numbers.
  resize() {
    const values = { id: this.viewer.selectedId };
    for (const name of ["center", "size", "yaw"]) {
      const inputs = this.inputs(name);
      const number = (input) => (input.value === input.defaultValue ? input.exact : input.valueAsNumber);
      if (inputs.some((input) => input.value !== input.defaultValue)) values[name] = inputs.map(number);
    }
    if (values.yaw) values.yaw = ((values.yaw[0] % 360) * Math.PI) / 180;
    this.correct("resize", values);
  }

  startAdding() {
    this.say("Click the object in the room.");
    byId("room").classList.add("placing");
    this.viewer.onPlace = (point) => {
      this.viewer.onPlace = null;
      byId("room").classList.remove("placing");
      if (point) this.correct("add", { point });
      else this.showState();
    };
  }

  async download() {
    const suffix = byId("export").value;
    byId("export").value = "";
    const response = await this.post("export", { suffix, session: this.state.session });
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: `${document.title}-objects.${suffix}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  inputs(name) {
    return [...byId("resize").querySelectorAll(`[name="${name}"]`)];
  }

  showSelected(item) {
    byId("naming").hidden = byId("box").hidden = !item?.given;
    if (!item?.given || item === this.filledFrom) return;
    this.filledFrom = item;
    byId("label").value = item.name;
    const { center, size, yaw } = item.given;
    for (const [name, numbers] of Object.entries({ center, size, yaw: [(yaw * 180) / Math.PI] })) {
      this.inputs(name).forEach((input, i) => {
        input.exact = numbers[i];
        input.value = input.defaultValue = Number(numbers[i].toFixed(name === "yaw" ? 1 : this.state.decimals));
      });
    }
  }

  showState() {
    const { canUndo, doubtful } = this.state;
    byId("undo").disabled = !canUndo;
    Object.assign(byId("prune"), { hidden: !doubtful, textContent: `Remove the ${doubtful} doubtful` });
    this.say(this.state.status);
  }

  say(text, className = "") {
    Object.assign(byId("status"), { textContent: text, className });
  }
}

new Editor(viewer);
