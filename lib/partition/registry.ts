import { GeoshardError, oneOf } from '../base/errors.js';
import { pluginExports } from '../base/plugins.js';
import { blame, type ModuleName } from '../base/user-code.js';
import { grid } from './grid.js';
import { hilbert } from './hilbert.js';
import { kd } from './kd.js';
import type { Partitioner } from './partitioner.js';
import { quadtree } from './quadtree.js';
import { str, strPlus } from './str.js';
import { Tiling } from './tiling.js';

const BUILT_IN = [str, hilbert, grid, strPlus, quadtree, kd];

/** A user's partitioner, whose cuts are checked before any row depends on them. */
function guarded(own: Partitioner): Partitioner {
  const replicates = own.replicates === true;
  return {
    name: String(own.name),
    replicates,
    cut(sample, cells) {
      try {
        // As the manifest will have them, whatever kind of arrays they came in.
        const plain = (_key: string, it: unknown): unknown => (it instanceof Float64Array ? [...it] : it);
        const cuts = JSON.parse(JSON.stringify(own.cut(sample, cells) ?? null, plain));
        if (replicates && cuts?.axis === 'hilbert') throw new GeoshardError('usage', 'a curve cannot hold replicas');
        new Tiling(cuts);
        return cuts;
      } catch (error) {
        throw blame(error, `The partitioner ${own.name} failed`);
      }
    },
  };
}

/** A plugin's partitioner comes before a built-in one of the same name. */
export async function partitionerOf(
  choice: string | Partitioner,
  plugins: readonly ModuleName[] = [],
): Promise<Partitioner> {
  if (typeof choice !== 'string') return guarded(choice);
  const own = await pluginExports<Partitioner>('partitioner', plugins);
  const all = [...own.map(([it]) => guarded(it)), ...BUILT_IN];
  const names = all.map(({ name }) => name);
  return all[names.indexOf(oneOf('partitioner', choice, names))];
}
