from pathlib import Path

import pytest
from support.terrain import FILE, contract, scene

import interlock
from interlock import AuthorityError, Contract, InputError, load_contract
from interlock.config.reading import read_yaml, validate
from interlock.config.scene import parse_scene
from interlock.config.terrain import PROFILES
from interlock.policy.fingerprints import fingerprints
from interlock_sim.config import sim_config
from interlock_sim.transport import transport

EXAMPLES = Path(__file__).parents[2] / "examples"
SHIPPED = contract()
LEAVES = SHIPPED.observations
BOX = {"lower": [-1, -1], "upper": [1, 1]}


def test_fingerprints_of_contracts_without_terrain_are_those_that_were_released():
    action = {"mode": "base_twist", "units": ["cm/s", "deg/s"], "saturation": [-45, 45]}
    leaf = {"name": "scan", "shape": [8], "max_age": 0.2, "bounds": [0, 4]}
    for one, released in (
        (load_contract(EXAMPLES / "lerobot_so101.yaml"), "fd23ab9e 6123ea37 f84d0037 44136fa3"),
        (load_contract(EXAMPLES / "openpi_droid.yaml"), "0f0a553f 53da3a37 5e7325f4 44136fa3"),
        (
            Contract(rate=10, actions=[action], observations=[leaf]),
            "6081adbc 0a99478b b779e7f2 44136fa3",
        ),
    ):
        assert [digest[:8] for digest in fingerprints(one)] == released.split()


def test_a_profiles_hash_follows_its_values_alone():
    ideal, noisy = PROFILES.values()
    assert fingerprints(contract(profile={"dropped": -0.0}, datum=-0.0)) == fingerprints(SHIPPED)
    assert contract(profile=noisy.model_dump()).terrain.profile.hash == noisy.hash
    changed = {ideal.model_copy(update={key: 1}).hash for key, _ in ideal}
    assert len(changed | {ideal.hash, noisy.hash}) == len(ideal.model_dump()) + 2
    assert str(ideal) == "ideal 370ca79adeaa"


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (None, "presented none"),
        (
            SHIPPED.model_copy(update={"observations": (LEAVES[1], LEAVES[0], *LEAVES[2:])}),
            r'its packing order \(observations.order is \["global", "global_target"',
        ),
        (contract(datum=0.1), r"its frame \(terrain.datum is 0.0 in the scene's and 0.1 in"),
        (contract(profile="noisy"), r"terrain.profile is ideal \w+ in the scene's and noisy \w+"),
        (contract(profile={"seed": 1}), "terrain.profile is ideal .* and custom"),
        (contract(window=BOX), "terrain.window.lower"),
        (contract(area=BOX), "terrain.area.lower"),
        (contract(pose_bounds=None), "terrain.pose_bounds.lower .* absent"),
        (contract({"unseen": -2}), r"normalisation \(observations\[global\].unseen"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_policy_is_refused_before_it_runs(other, words):
    site = scene()
    with transport(site) as pipeline:
        with (
            pytest.raises(AuthorityError, match=words),
            interlock.connect(site, pipeline, contract=other),
        ):
            pytest.fail("it was admitted")
        assert pipeline.nodes["gate"].authority.owner == ""


@pytest.mark.parametrize(
    ("leaf", "terrain", "words"),
    [
        ({"unseen": 0}, {}, "unseen: needs `bounds` and should be outside"),
        ({"bounds": None}, {}, "unseen: needs `bounds`"),
        ({"unseen": 0, "bounds": [0.1, 0.5]}, {}, "should not be a height of zero"),
        ({"offset": 1}, {}, "should not be a height of zero"),
        ({"source": "user"}, {}, "unseen: does not apply"),
        ({"shape": [256]}, {}, "shape: a height map is"),
        ({"shape": [600, 16]}, {}, "at most 512"),
        ({"scale": [1] * 16}, {}, "scale: should have 1 number"),
        ({"frame": "base"}, {}, "frame: follows from"),
        ({"source": "map_pose", "unseen": None}, {}, "order: should list some of x, y, yaw"),
        ({"source": "map_age", "unseen": None}, {}, r"a map_age is \[1\]"),
        ({}, {"area": None}, "terrain.area: missing"),
        ({}, {"window": {"lower": [0, 1], "upper": [1, 1]}}, "y is 1 and 1"),
        ({}, {"profile": "nosy"}, "did you mean 'noisy'"),
    ],
)
def test_a_bad_contract_names_its_key(leaf, terrain, words):
    with pytest.raises(InputError, match=words):
        contract(leaf, **terrain)


def test_a_scene_needs_the_parts_that_it_names():
    data, terms = read_yaml(FILE), SHIPPED.model_dump()
    with pytest.raises(InputError, match="terrain: missing"):
        validate(Contract, terms | {"terrain": None}, None)
    with pytest.raises(InputError, match="axes: should list some of x, y, yaw, blade"):
        validate(Contract, terms | {"actions": [{"mode": "base_twist", "axes": "z"}]}, None)
    with pytest.raises(InputError, match=r"'turtlebot' has no `base\.blade`"):
        parse_scene(data | {"robot": "turtlebot"}, FILE)
    with pytest.raises(InputError, match="needs a `contract`"):
        sim_config(parse_scene(data | {"contract": None}, FILE))
    with pytest.raises(InputError, match="within the footprint"):
        sim_config(scene(site={"blade": {"forward": 0.5, "width": 0.4}}))
