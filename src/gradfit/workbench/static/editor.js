// A text area over an unseen copy of its text. The copy gives it its height, and bears the mark of a slip.
export default {
  template: `
    <div class="editor">
      <div class="copy" aria-hidden="true">{{ pieces[0] }}<mark v-if="pieces[1]">{{ pieces[1] }}</mark>{{ pieces[2] + " " }}</div>
      <textarea rows="1" aria-label="Model" aria-describedby="model-problem" :aria-invalid="!!pieces[1]"
        spellcheck="false" autocomplete="off" maxlength="100000" placeholder="a*exp(-x/tau) + c"
        v-model="typed" @input="$emit('typed', $event.target.value)"></textarea>
    </div>`,
  props: { text: String, version: Number, marked: Array, arrivals: Number },
  emits: ["typed"],
  data() {
    return { typed: this.text };
  },
  watch: {
    arrivals: {
      flush: "post", // the box may have been hidden until now
      handler() {
        const box = this.$el.querySelector("textarea");
        box.focus();
        box.select();
      },
    },
    version() {
      this.typed = this.text;
    },
  },
  computed: {
    // The text before, at and after the slip. A mark that was made for other text is not shown.
    pieces() {
      const [before, slip, after] = this.marked ?? [];
      return this.marked && before + slip + after === this.typed ? [before, slip || " ", after] : [this.typed, "", ""];
    },
  },
};
