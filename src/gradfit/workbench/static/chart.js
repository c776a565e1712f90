// Draws the server's options with ECharts, and reports gestures in pixels. The server knows what they mean.
import { echarts } from "nicegui-echart";

const LEAST_DRAG = 5; // pixels; less is a click
const KEYS = ["ArrowLeft", "ArrowRight", "Home", "End", "Enter", " ", "+", "=", "-", "0", "Escape"];

export default {
  template: `
    <div class="chart" @pointerdown="press" @pointermove="move" @pointerup="release" @pointercancel="trail = []"
      @pointerleave="leave" @dblclick="$emit('doubled', ...place($event))"
      @keydown="key" @blur="leave">
      <div ref="canvas" class="canvas"></div>
      <svg aria-hidden="true">
        <polygon v-if="trail.length > 1" :points="outline" />
        <circle v-if="spot" :cx="spot.across" :cy="spot.down" r="7" />
      </svg>
      <div aria-live="polite"><div v-if="spot" class="tip" :style="tipPlace">{{ spot.words }}</div></div>
    </div>`,
  props: { tool: String },
  emits: ["sized", "hovered", "clicked", "doubled", "dragged", "keyed"],
  data: () => ({ trail: [], spot: null }),
  mounted() {
    this.observer = new ResizeObserver(() => {
      const { clientWidth, clientHeight } = this.$el;
      if (clientWidth && clientHeight) this.$emit("sized", clientWidth, clientHeight);
    });
    this.observer.observe(this.$el);
  },
  unmounted() {
    this.observer.disconnect();
    this.chart?.dispose();
  },
  computed: {
    outline() {
      const [[x0, y0], [x1, y1]] = [this.trail[0], this.trail.at(-1)];
      const [top, bottom] = this.tool === "range" ? [0, this.$el.clientHeight] : [y0, y1];
      return (this.tool === "lasso" ? this.trail : [x0, top, x1, top, x1, bottom, x0, bottom]).join();
    },
    tipPlace() {
      const { across, down } = this.spot;
      const width = this.$el.clientWidth;
      const side = across < width / 2 ? { left: `${across + 12}px` } : { right: `${width - across + 12}px` };
      return { ...side, top: `${Math.max(0, down - 32)}px` };
    },
  },
  methods: {
    draw(options, width, height) {
      for (const axis of [...options.xAxis, ...options.yAxis]) {
        axis.axisLabel.formatter = (place) => axis.labels[place] ?? "";
      }
      this.chart ??= echarts.init(this.$refs.canvas, null, { width, height });
      if (this.chart.getWidth() !== width || this.chart.getHeight() !== height) {
        this.chart.clear();
        this.chart.resize({ width, height });
      }
      const textStyle = { fontFamily: getComputedStyle(this.$el).fontFamily };
      this.chart.setOption({ ...options, textStyle, animation: false }, { notMerge: true });
      this.$el.dispatchEvent(new CustomEvent("drawn", { bubbles: true }));
    },
    shift(series) {
      this.chart?.setOption({ series });
    },
    point(spot) {
      this.spot = spot;
    },
    leave() {
      this.$emit("hovered", -99, -99); // the server must forget the point, or the next drawing shows it again
    },
    place(event) {
      const { left, top } = this.$el.getBoundingClientRect();
      return [Math.round(event.clientX - left), Math.round(event.clientY - top)];
    },
    press(event) {
      if (!this.tool || event.button) return;
      this.$el.setPointerCapture(event.pointerId);
      this.trail = [this.place(event)];
    },
    move(event) {
      if (this.trail.length) this.trail.push(this.place(event));
      else this.$emit("hovered", ...this.place(event));
    },
    release(event) {
      const trail = this.trail.splice(0);
      if (!trail.length) return;
      const [x0, y0] = trail[0];
      if (trail.some(([x, y]) => Math.hypot(x - x0, y - y0) > LEAST_DRAG)) this.$emit("dragged", trail, event.shiftKey);
      else this.$emit("clicked", x0, y0);
    },
    key(event) {
      if (!this.tool || !KEYS.includes(event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      this.$emit("keyed", event.key, event.shiftKey);
    },
  },
};
