// Which colour a source has, as the name of a CSS variable. A label keeps its colour.

const COLOURS = Array.from({ length: 10 }, (_, slot) => `--source-${slot}`);
const REST_S = 5; // before a colour is given to another source
const YOUNG_S = 3; // an older source that gains a label is passing by, and keeps its own colour
const FOREVER_S = 1e9;

/** The first, and so the most distinct, of the colours that have rested longest. */
function freest(used_s, time_s, reserved = []) {
  const rest_s = (colour) => Math.min(time_s - (used_s.get(colour) ?? -Infinity), REST_S);
  const merits = COLOURS.map((colour) => rest_s(colour) - 1e-3 * reserved.includes(colour));
  return COLOURS[merits.indexOf(Math.max(...merits))];
}

/** Colours sources as they come. The result takes a source, its track so far, and the time. */
export function liveColours() {
  const [used_s, byLabel] = [new Map(), new Map()];
  return ({ label }, track, time_s) => {
    const inherited = time_s - track[0]?.time_s > YOUNG_S ? undefined : byLabel.get(label);
    const colour = inherited ?? track.at(-1)?.colour ?? freest(used_s, time_s, [...byLabel.values()]);
    if (label != null && !byLabel.has(label)) byLabel.set(label, colour);
    used_s.set(colour, time_s);
    return colour;
  };
}

/** Gives each of a recording's lanes its `colour`; labels come first, and keep theirs. The result takes a source. */
export function laneColours(lanes) {
  const [used_s, byId] = [new Map(), new Map()];
  for (const lane of lanes) {
    lane.colour = freest(used_s, lane.spans[0][0]);
    used_s.set(lane.colour, lane.spans.at(-1)[1] + (lane.label === null ? 0 : FOREVER_S));
    for (const id of lane.ids) byId.set(id, lane.colour);
  }
  return ({ id }) => byId.get(id) ?? "--soft";
}
