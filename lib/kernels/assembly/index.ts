// The kernels that the library may call. ../workspace.ts says how it does.
export { calculate } from './arithmetic';
export { listBorders } from './borders';
export { boxesOf, centresOf, extentsOf, roundOutward, rowsMeeting, takeBoxes } from './boxes';
export { openCells, recallCells } from './cells';
export { columnOfSlots, cutRecords, openText } from './csv-reader';
export { printLines } from './csv-writer';
export { measureNear } from './distances';
export { countNulls, findExtremes } from './extremes';
export { growKeyTable, hasRoom, newKeyTable, numberKeys } from './key-table';
export { encodeKeys, placeKeys, sortKeys } from './keys';
export { allocate, measureCells, release, result, stackTop, takeCells, takeEvenCells } from './memory';
export { searchNear, setNearness } from './nearest';
export { findPlainNumbers, parseNumbers } from './numbers';
export { addOutlines, itemsOfRows, siftByOutlines } from './outlines';
export { isAllOnes, lookUp, pickValues, readPage, readRuns, readValues } from './page-reader';
export { pageEnd, writePage, writeSidePage } from './page-writer';
export { rayWork, settle } from './polygons';
export { printCells, printOne } from './printer';
export {
  centresOfRecords,
  findCells,
  findRecords,
  gatherRecords,
  groupRecords,
  packByKey,
  packRows,
} from './records';
export { snappy, storeAsSnappy, unsnappy } from './snappy';
export { hilbertKeys, hilbertOrder, radixSort } from './sort';
export { findLeafRows, leafBytes, leafNumbers } from './sqlite';
export { findHomes } from './tiling';
export { addLevel, openTree, searchBoxes, setNodes } from './tree';
export { widenValues } from './widening';
export { areWellFormed } from './wkb';
export { parsePoints, parseWkt, parseWkts, unreadGeometries } from './wkt';
