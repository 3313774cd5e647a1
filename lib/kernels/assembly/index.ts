// The kernels that the library may call. ../workspace.ts says how it does.
export { boxesOf, centresOf, extentsOf, roundOutward, takeBoxes } from './boxes';
export { columnOfSlots, cutRecords, openText } from './csv-reader';
export { printLines } from './csv-writer';
export { countNulls, findExtremes } from './extremes';
export { allocate, measureCells, release, result, stackTop } from './memory';
export { searchNear } from './nearest';
export { findPlainNumbers, parseNumbers } from './numbers';
export { lookUp, pickValues, readPage, readRuns, readValues } from './page-reader';
export { pageEnd, writePage, writeSidePage } from './page-writer';
export { settle } from './polygons';
export { centresOfRecords, findRecords, gatherRecords, packByKey, packRows } from './records';
export { snappy, storeAsSnappy, unsnappy } from './snappy';
export { hilbertKeys, hilbertOrder, radixSort } from './sort';
export { findHomes } from './tiling';
export { addLevel, followLines, openTree, searchBoxes, setNodes } from './tree';
export { parsePoints, parseWkt, parseWkts, unreadGeometries } from './wkt';
