// An input whose text the server replaces only when it means to, so that an echo never undoes typing.
export default {
  template: `<input autocomplete="off" spellcheck="false" @input="type" @change="commit">`,
  props: { text: String, version: Number },
  emits: ["typed", "committed"],
  mounted() {
    this.$el.value = this.text;
  },
  watch: {
    version: {
      flush: "post", // a slider needs its new ends first
      handler() {
        if (!(this.isUnfinished && document.activeElement === this.$el)) this.$el.value = this.text;
      },
    },
  },
  methods: {
    focus() {
      this.$el.focus();
    },
    type() {
      this.isUnfinished = true;
      this.$emit("typed", this.$el.value);
    },
    commit() {
      this.isUnfinished = false;
      this.$emit("committed", this.$el.value);
    },
  },
};
