// The selected object's label and box, as fields. One whose value is not its default was typed in.

const isTyped = (input) => input.value !== input.defaultValue;

class Fields {
  constructor({ up, unit, decimals }) {
    Object.assign(this, { decimals, item: null, inputs: [...byId("editor").querySelectorAll("input")] });
    for (const part of document.querySelectorAll("[data-unit]")) part.textContent = unit;
    document.querySelector(`[data-axis="${up.at(-1)}"]`).append(" (height)");
  }

  named(name) {
    return this.inputs.filter((input) => input.name === name);
  }

  get hasTyping() {
    return Boolean(this.item) && this.inputs.some(isTyped);
  }

  // A newer state of the same object leaves what was typed as it is.
  show(item) {
    const kept = item && item.id === this.item?.id ? this.inputs.filter(isTyped) : [];
    const values = kept.map((input) => input.value);
    this.item = item;
    byId("naming").hidden = byId("guesses").hidden = byId("box").hidden = !item;
    if (!item) return;
    this.setDefaults();
    this.discard();
    kept.forEach((input, i) => (input.value = values[i]));
  }

  setDefaults() {
    const { center, size, yaw } = this.item.details;
    byId("label").defaultValue = this.item.name;
    for (const [name, numbers] of Object.entries({ center, size, yaw: [(yaw * 180) / Math.PI] })) {
      this.named(name).forEach((input, i) => {
        input.exact = numbers[i];
        input.defaultValue = Number(numbers[i].toFixed(name === "yaw" ? 1 : this.decimals));
      });
    }
  }

  discard() {
    for (const input of this.inputs) input.value = input.defaultValue;
  }

  // What was typed, as the values of an edit. The other fields show rounded numbers, and are not sent.
  take() {
    const values = { id: this.item.id };
    if (isTyped(byId("label"))) values.label = byId("label").value;
    for (const input of this.inputs.filter(isTyped)) input.exact = input.valueAsNumber;
    for (const name of ["center", "size", "yaw"]) {
      if (this.named(name).some(isTyped)) values[name] = this.named(name).map((input) => input.exact);
    }
    if (values.yaw) values.yaw = ((values.yaw[0] % 360) * Math.PI) / 180;
    for (const input of this.inputs) input.defaultValue = input.value;
    return values;
  }

  // After an edit was refused, what was taken counts as typed again.
  giveBack({ id }) {
    if (this.item?.id === id) this.setDefaults();
  }
}
