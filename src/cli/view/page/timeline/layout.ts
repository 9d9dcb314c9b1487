// In CSS pixels from the top of the plot.
import type { Lane } from '../../api.ts';

export const LABEL_ROWS = 2;
export const LABEL_HEIGHT = 19;
export const LANE_HEIGHT = 36;
const FIRST_LANE_TOP = LABEL_ROWS * LABEL_HEIGHT + 8;
/** The lines that follow a chunk from lane to lane run here. */
const LANE_GAP = 42;

export const LANE_TOPS: Readonly<Record<Lane, number>> = {
  arrived: FIRST_LANE_TOP,
  read: FIRST_LANE_TOP + LANE_HEIGHT + LANE_GAP,
  written: FIRST_LANE_TOP + 2 * (LANE_HEIGHT + LANE_GAP),
};
export const LANES_BOTTOM = LANE_TOPS.written + LANE_HEIGHT + 10;
export const AXIS_HEIGHT = 28;
