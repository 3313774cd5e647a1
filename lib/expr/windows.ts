// The two conditions that an index can answer by itself. Their boxes are the `windows` of the call.
import { newInts } from '../base/memory.js';
import type { Box } from '../geometry/box.js';
import { intersectsAt } from '../table/batch.js';
import type { Column } from '../table/column.js';
import type { Definition } from './expr.js';
import { truthsOf } from './truth.js';

/** Marks the rows whose MBR meets a window. */
function markMeeting(boxes: Float64Array, [xmin, ymin, xmax, ymax]: Box, marks: Int32Array): void {
  for (let row = 0, at = 0; row < marks.length; row++, at += 4)
    marks[row] |= +(boxes[at] <= xmax) & +(boxes[at + 1] <= ymax) & +(boxes[at + 2] >= xmin) & +(boxes[at + 3] >= ymin);
}

/** Takes the mark from the rows whose geometry misses the windows. */
function unmarkMissing(geometries: Column, windows: Box[], marks: Int32Array): void {
  for (let row = 0; row < marks.length; row++) {
    if (marks[row] === 0) continue;
    marks[row] = 0;
    for (let i = 0; i < windows.length && marks[row] === 0; i++)
      marks[row] = +intersectsAt(geometries, row, windows[i]);
  }
}

function windowTest(about: string, exact: boolean): Definition {
  return {
    about,
    run({ args, windows = [] }, { evaluate }) {
      const geometries = evaluate(args[0]);
      const marks = newInts(geometries.length).fill(0);
      for (const window of windows) markMeeting(geometries.boxes, window, marks);
      if (exact) unmarkMissing(geometries, windows, marks);
      return truthsOf(marks, [geometries]);
    },
    print: ([geometry], { name, windows = [] }) =>
      `${name}(${geometry}, ${windows.map((box) => `[${box}]`).join(', ')})`,
  };
}

export const WINDOWS: Record<string, Definition> = {
  intersects_box: windowTest('Whether the geometry shares a point with one of some boxes.', true),
  mbr_meets: windowTest('Whether its MBR does.', false),
};
