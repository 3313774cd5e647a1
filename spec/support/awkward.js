// A table with every type at its edges, and a row of nulls.
import { lines } from './sandbox.js';

export const AWKWARD = lines(
  'whole,real,flag,words,day,time,money,blob,nested,n,wkt',
  '-9223372036854775808,0.1,true,"ż, ""x""",1969-12-31,1969-12-31T23:59:59.999999999Z,-1.29,00ff,"{""a"":[1]}",1,POINT Z (1 2 3)',
  ',,,,,,,,,2,',
  `9007199254740993,-Infinity,false,😀,2026-01-31,2026-01-31T00:00:00.123456789Z,${'9'.repeat(36)}.99,01,7,3,POLYGON EMPTY`,
);
export const AWKWARD_TYPES = {
  real: 'double',
  day: 'date',
  time: 'timestamp(9)',
  money: 'decimal(38,2)',
  blob: 'binary',
  nested: 'json',
};
