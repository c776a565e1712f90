// The browser's own select, which every keyboard and screen reader knows.
export default {
  template: `
    <select :value="chosen" @change="$emit('chose', $event.target.value)">
      <option v-for="[value, label] in options" :key="value" :value="value">{{ label }}</option>
    </select>`,
  props: { options: Array, chosen: String },
  emits: ["chose"],
};
