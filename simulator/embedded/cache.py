"""The cache of towns' scenery, meshes and textures."""

from steerlab_common.cache import Cache

cached = Cache(
    "simulator/embedded/**/*.py",
    "scenarios/roads/*.py",
    *(f"scenarios/{name}.py" for name in ("geometry", "looks", "segmentation", "vehicle")),
)
