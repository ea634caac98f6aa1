// Draws a plotly figure into the same element each time, at the size of the page's type.
const USUAL_TYPE_PIXELS = 16
const SMALLEST_SCALE = 0.84
const MOST_STRETCH = 1.3
const SMALL_SHIFT = 30 // pixels: one more line above must not rescale a picture under the pointer

window.plotlyLoaded ??= new Promise((loaded, failed) => {
  const script = Object.assign(document.createElement("script"), { onload: loaded, onerror: failed })
  script.src = "plotly.js"
  document.head.append(script)
})

function mount(parent) {
  const frame = parent.appendChild(document.createElement("div"))
  const plot = frame.appendChild(document.createElement("div"))
  frame.style.cssText = "position: relative; width: 100%"
  plot.style.cssText = "position: absolute; transform-origin: 0 0"
  const watchers = [ResizeObserver, IntersectionObserver].map((Kind) => new Kind(() => draw(chart)))
  const chart = { frame, plot, watchers }
  watchers.forEach((watcher) => watcher.observe(frame))
  return chart
}

function topOf(frame) {
  return frame.getBoundingClientRect().top + frame.closest(".stMain").scrollTop
}

// It shrinks a little if it then shows whole. A picture that states its width is never squeezed.
function scaleOf({ frame, figure: { layout } }) {
  const type = parseFloat(getComputedStyle(document.documentElement).fontSize) / USUAL_TYPE_PIXELS
  const whole = (innerHeight - topOf(frame)) / layout.height
  const across = frame.clientWidth / (layout.meta?.width ?? 1)
  return Math.min(type, across, whole < Math.max(SMALLEST_SCALE, 0.7 * type) ? type : whole)
}

async function draw(chart) {
  const { frame, plot, figure } = chart
  const [room, { height, meta }] = [frame.clientWidth, figure.layout]
  if (!room) return
  const [setting, top] = [[room, innerHeight, height].join(), topOf(frame)]
  if (chart.setting !== setting || Math.abs(top - chart.top) > SMALL_SHIFT) {
    Object.assign(chart, { setting, top, scale: scaleOf(chart) })
  }
  const { scale } = chart
  const state = [chart.source, room, scale]
  if (state.every((part, i) => part === chart.drawn?.[i])) return
  frame.style.height = `${height * scale}px`
  if (frame.getBoundingClientRect().top > innerHeight) return // until it is scrolled to
  chart.drawn = state
  const width = Math.min(room / scale, MOST_STRETCH * (meta?.width ?? Infinity))
  plot.style.transform = `scale(${scale})`
  plot.style.left = `${(room - width * scale) / 2}px`
  await window.plotlyLoaded
  if (chart.drawn !== state) return
  await Plotly.react(plot, figure.data, { ...figure.layout, width }, chart.config)
  plot.removeAllListeners?.("plotly_click")
  plot.on?.("plotly_click", ({ points: [point] }) => chart.clicked(point.customdata))
}

export default function ({ data, parentElement, setTriggerValue }) {
  const chart = (parentElement.chart ??= mount(parentElement))
  if (chart.source !== data.figure) {
    Object.assign(chart, { source: data.figure, figure: JSON.parse(data.figure) })
  }
  chart.config ??= data.config
  chart.clicked = (meaning) => data.clickable && meaning?.length && setTriggerValue("click", meaning)
  draw(chart)
  return () => {
    chart.watchers.forEach((watcher) => watcher.disconnect())
    chart.drawn = null
    window.Plotly?.purge(chart.plot)
    chart.frame.remove()
    delete parentElement.chart
  }
}
