import pytest

from scenarios.weather import load_weather
from steerlab_common.errors import UserError


def test_an_unknown_base_is_traced_to_its_file(tmp_path):
    (tmp_path / "Fog.yaml").write_text("base: WetNon")
    with pytest.raises(UserError, match=r"Fog\.yaml: 'WetNon'. Did you mean 'WetNoon'"):
        load_weather(tmp_path / "Fog.yaml")
