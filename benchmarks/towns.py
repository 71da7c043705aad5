"""Whether the expert drives every generated town.

python -m benchmarks.towns [TOWNS [ROUTES]] prints the table of docs/towns.md, by default for
random:0-199 with 3 routes each. Each town's drives are kept in results/generated-towns, so a run
that is stopped goes on where it was.
"""

import sys
from pathlib import Path

import networkx as nx
import pandas as pd
from tqdm import tqdm

import steerlab
from scenarios.generated.kinds import kind_of
from scenarios.generated.names import seeds_of, town_name
from scenarios.roads.planner import lane_graph
from scenarios.towns import load_town
from steerlab_common import cli
from steerlab_common.errors import UserError

FOLDER = Path("results", "generated-towns")


def drive(seed: int, routes: int) -> dict[str, object]:
    name = town_name(seed)
    town = load_town(name)
    drives = steerlab.evaluate(
        town=name,
        agent="expert",
        route_count=routes,
        junctions="planned",
        baseline=False,
        report=False,
        embedded=True,
        workers=1,
        out=FOLDER / f"{seed}-{town.map_hash}-{routes}",
    ).routes
    lanes = town.roads.driving
    return {
        "town": name,
        "kind": kind_of(seed).name,
        "lane_km": sum(lane.length_m for lane in lanes) / 1000,
        "junctions": len({lane.junction for lane in lanes} - {None}),
        "connected": nx.is_strongly_connected(lane_graph(town.roads)),
        "routes": len(drives),
        # A route that was not driven has no score, and must not pass.
        "driving_score": drives["driving_score"].fillna(0).min(),
        "in_lane_pct": drives["in_lane_pct"].min(),
    }


def main() -> int:
    names = sys.argv[1] if sys.argv[1:] else "random:0-199"
    routes = sys.argv[2] if sys.argv[2:] else "3"
    if not (seeds := seeds_of(names)) or not routes.isdecimal():
        raise UserError("Give generated towns and a number of routes, as in: random:0-19 3")
    cli.log.setLevel("WARNING")
    towns = pd.DataFrame([drive(seed, int(routes)) for seed in tqdm(seeds, disable=None)])
    table = towns.groupby("kind").agg(
        towns=("town", "size"),
        connected=("connected", "sum"),
        routes=("routes", "sum"),
        least_km=("lane_km", "min"),
        most_km=("lane_km", "max"),
        fewest_junctions=("junctions", "min"),
        most_junctions=("junctions", "max"),
        lowest_score=("driving_score", "min"),
        lowest_in_lane=("in_lane_pct", "min"),
    )
    print(table.round(1).to_string())
    failed = towns.loc[(towns["driving_score"] < 100) | ~towns["connected"], "town"].tolist()
    print(f"{len(towns) - len(failed)} of {len(towns)} are connected, and the expert scores 100.")
    if failed:
        print(f"These fail: {', '.join(failed)}.")
    return 1 if failed else 0


if __name__ == "__main__":
    cli.run(main)
