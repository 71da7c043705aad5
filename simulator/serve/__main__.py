"""python -m simulator.serve"""

from contextlib import suppress

from steerlab_common import cli


def main() -> None:
    parser = cli.Parser(
        "python -m simulator.serve",
        "Serve the embedded simulator to CARLA 0.9.16 clients. It is not Unreal, and needs no GPU.",
    )
    parser.add_argument(
        "--port",
        type=cli.number(int, 0, 65534),
        default=2000,
        help="sensor data uses the next port up; 0 takes free ports (default: 2000)",
    )
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="where to listen; whoever reaches it controls the server (default: 127.0.0.1)",
    )
    parser.add_argument(
        "--town", help="the town to start in, or the path of a map or plan (default: Town01)"
    )
    cli.add_maps(parser)
    flags = parser.parse_args()
    if not flags.host.strip():
        parser.error("--host is empty, which would listen on every address")

    from simulator.serve.server import serve

    with suppress(KeyboardInterrupt):
        serve(flags.host, flags.port, flags.maps, flags.town)


if __name__ == "__main__":
    cli.run(main)
