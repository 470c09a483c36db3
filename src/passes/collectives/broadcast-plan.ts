// Who sends to whom, and when, in a broadcast over binary trees.
import { at, sorted, splitByHost } from "../../toolkit/index.js";

/** A member's rank is its place in `members`. */
interface Tree {
  readonly members: readonly number[];
  readonly sourceRank: number;
}

/** The ranks that `rank` sends to. Ranks form a heap; a source other than 0 stands above ranks 0 and 1. */
export function childRanks(rank: number, sourceRank: number, size: number): number[] {
  const first = sourceRank === 0 ? 2 * rank + 1 : 2 * rank + 2;
  const top = rank === sourceRank && sourceRank !== 0 ? [0, 1] : [];
  return [...top, first, first + 1].filter((child) => child < size && child !== sourceRank);
}

/** For a group whose first id is the source: a tree of one leader per host if there are several, then one per host. */
export function broadcastTrees(group: readonly number[], hostOf: (id: number) => number): Tree[] {
  const source = at(group, 0);
  const treeOf = (members: readonly number[]): Tree => ({ members, sourceRank: Math.max(members.indexOf(source), 0) });
  const local = splitByHost(sorted(group), hostOf).map(treeOf);
  if (local.length === 1) return local;
  return [treeOf(sorted(local.map(({ members, sourceRank }) => at(members, sourceRank)))), ...local];
}

interface BroadcastPlan {
  /** The source-target pairs of each round. */
  readonly rounds: readonly (readonly (readonly number[])[])[];
  /** After how many rounds each id has the value. */
  readonly arrivals: ReadonlyMap<number, number>;
}

/** A collective-permute lets an id send once, so each serves its children one per round, as soon as it can. */
export function planBroadcast(groups: readonly (readonly number[])[], hostOf: (id: number) => number): BroadcastPlan {
  const rounds: number[][][] = [];
  const arrivals = new Map(groups.map((group) => [at(group, 0), 0]));
  const freeFrom = new Map<number, number>();
  for (const { members, sourceRank } of groups.flatMap((group) => broadcastTrees(group, hostOf))) {
    const senders = [sourceRank];
    for (const rank of senders) {
      for (const child of childRanks(rank, sourceRank, members.length)) {
        const from = at(members, rank);
        const to = at(members, child);
        const round = freeFrom.get(from) ?? 0;
        rounds[round] ??= [];
        rounds[round].push([from, to]);
        freeFrom.set(from, round + 1);
        freeFrom.set(to, round + 1);
        arrivals.set(to, round + 1);
        senders.push(child);
      }
    }
  }
  return { rounds, arrivals };
}
