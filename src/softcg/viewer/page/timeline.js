// Choosing, playing and scrubbing a clip.

import { element } from "./shared/dom.js";
import { icon, iconButton } from "./icons.js";

export function timeline(viewer) {
  let playing = null; // the id of the next animation frame

  const duration = () => viewer.model.clips[viewer.view.clip ?? 0].duration;
  const seek = (time) => viewer.change({ clip: viewer.view.clip ?? 0, time }, { moving: true });

  function play() {
    let last = performance.now();
    const step = () => {
      const now = performance.now();
      seek(((viewer.view.time ?? 0) + (now - last) / 1000) % duration() || 0);
      last = now;
      setPlaying(requestAnimationFrame(step));
    };
    step();
  }

  function setPlaying(frame) {
    if ((frame === null) !== (playing === null)) {
      button.replaceChildren(icon(frame === null ? "play" : "pause"));
      button.title = button.ariaLabel = frame === null ? "Play" : "Pause";
    }
    playing = frame;
  }

  function pause() {
    cancelAnimationFrame(playing);
    setPlaying(null);
  }

  function choose() {
    if (clips.value === "") pause();
    viewer.change(clips.value === "" ? { clip: null, time: null } : { clip: Number(clips.value), time: 0 });
  }

  function scrub() {
    pause();
    seek(slider.valueAsNumber);
  }

  const toggle = () => (playing !== null ? pause() : viewer.model.clips.length && play());
  const button = iconButton("play", "Play", toggle);
  const clips = element("select", { "aria-label": "Clip", onchange: choose });
  const slider = element("input", { type: "range", "aria-label": "Time", min: 0, step: "any", oninput: scrub });
  const clock = element("span", { class: "number muted" });
  const bar = element("div", { class: "timeline", hidden: true }, button, clips, slider, clock);

  viewer.addEventListener("play", toggle);
  viewer.addEventListener("close", pause);
  viewer.addEventListener("model", () => {
    pause();
    bar.hidden = !viewer.model.clips.length;
    const options = viewer.model.clips.map(({ name }, index) => new Option(name || `Clip ${index}`, index));
    clips.replaceChildren(new Option("Rest pose", ""), ...options);
  });
  viewer.addEventListener("view", () => {
    if (bar.hidden) return;
    const { clip, time } = viewer.view;
    if (clips.value !== String(clip ?? "")) clips.value = clip ?? "";
    slider.max = duration();
    slider.value = time ?? 0;
    clock.textContent = `${(time ?? 0).toFixed(2)} s`;
  });
  return bar;
}
