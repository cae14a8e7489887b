/** A rectangle. */
export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** A state in its place. */
export interface DrawnState extends Box {
  id: string;
  label: string;
  description: string;
  /** Whether a session can be seen in it. The others are passed through on the way. */
  major: boolean;
  /** The state's own box, or the frame that holds it: what its lines are attached to. */
  anchor: string;
  transitions: { label: string; target: string; anchor: string }[];
}

/** One line for all the transitions between two anchors. */
export interface DrawnLine {
  from: string;
  to: string;
  bothWays: boolean;
  path: string;
}

/** A chart, laid out. */
export interface Drawing {
  width: number;
  height: number;
  frames: (Box & { id: string })[];
  states: DrawnState[];
  lines: DrawnLine[];
}
