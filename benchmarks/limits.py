"""The machine's limit: rendering the very same frames, and doing one thing with each."""

from collections.abc import Callable, Sequence

from benchmarks.timing import per_second
from scenarios.camera import Camera, Image
from scenarios.geometry import Pose
from scenarios.towns import Town
from scenarios.weather import load_weather
from simulator.embedded.renderer import Renderer
from simulator.embedded.stage import stage_for
from simulator.embedded.view import View


def render_and(use: Callable[[Image], object], town: Town, poses: Sequence[Pose]) -> float:
    """Frames a second at ClearNoon, once the town is built."""
    renderer, stage, weather = Renderer(), stage_for(town), load_weather("ClearNoon")
    views = [View.mounted(Camera(), pose, 0.0) for pose in poses]

    def frames(views: Sequence[View]) -> int:
        for view in views:
            use(renderer.render(stage, view, weather))
        return len(views)

    frames(views[:10])
    return per_second(lambda: frames(views))
