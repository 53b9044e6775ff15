import type { LaunchDescriptor } from "../../driver/index.ts";

export class Extent {
  x = 1;
  y = 1;
  z = 1;

  get count(): number {
    return this.x * this.y * this.z;
  }

  set(x: number, y: number, z: number): void {
    this.x = x;
    this.y = y;
    this.z = z;
  }

  toList(): [number, number, number] {
    return [this.x, this.y, this.z];
  }
}

/** The shape of a launch. Each kernel reuses one, so that a launch allocates nothing. */
export class Geometry {
  readonly grid = new Extent();
  readonly block = new Extent();
  readonly cluster = new Extent();
  /** The threads that the grid must cover, if the launch gave those in its place. */
  readonly threads = new Extent();
  sharedBytes = 0;
  cooperative = false;
  clustered = false;
  /** The block's size was left to Warpbook. */
  defaultBlock = false;

  set({
    grid,
    block,
    sharedMemBytes,
    cooperative = false,
    cluster,
  }: Omit<LaunchDescriptor, "hStream">): this {
    this.grid.set(...grid);
    this.block.set(...block);
    this.cluster.set(...(cluster ?? [1, 1, 1]));
    return Object.assign(this, {
      sharedBytes: sharedMemBytes,
      cooperative,
      clustered: cluster !== undefined,
    });
  }

  /** Takes over what a launch that was accepted ran with. */
  copy({ grid, block, sharedBytes, cooperative, clustered }: Geometry): void {
    this.grid.set(grid.x, grid.y, grid.z);
    this.block.set(block.x, block.y, block.z);
    this.sharedBytes = sharedBytes;
    this.cooperative = cooperative;
    this.clustered = clustered;
  }

  /** Halves the default block until it has at most `limit` threads. */
  shrinkBlock(limit: number): void {
    const { block } = this;
    while (block.count > Math.max(limit, 1)) block[block.z > 1 ? "z" : block.y > 1 ? "y" : "x"] /= 2;
    this.coverThreads();
  }

  /** Makes the grid just large enough for `threads`. */
  coverThreads(): void {
    const { grid, block, cluster, threads } = this;
    grid.x = blocksFor(threads.x, block.x, cluster.x);
    grid.y = blocksFor(threads.y, block.y, cluster.y);
    grid.z = blocksFor(threads.z, block.z, cluster.z);
  }
}

/** A block or cluster of zero is refused later, by name. */
function blocksFor(threads: number, block: number, cluster: number): number {
  return block * cluster === 0 ? 1 : Math.ceil(threads / (block * cluster)) * cluster;
}
