import re

import pytest
import yaml
from running import PRESETS, ROOT

from quarkring import UserError
from quarkring.aperture.acceptance.lifetime_spec import LifetimeSpec
from quarkring.aperture.lattice.error_seeds.spec import ErrorSpec
from quarkring.aperture.optimisation.spec import OptimiseSpec
from quarkring.learn.ensemble.kernel_spec import GaussianSpec, QubitSpec
from quarkring.tagging.control.spec import ControlSpec
from quarkring.workflow.config.loading import check_yaml_text
from quarkring.workflow.config.rings import FrequencyMapConfig
from quarkring.workflow.config.scans import Scan
from quarkring.workflow.config.sections import ApertureConfig, Config, TaggingConfig
from quarkring.workflow.config.specs import SPECS
from quarkring.workflow.plan.rings import lattice_names
from quarkring.workflow.plan.targets import Plan


def plan(text):
    whole = Plan(ROOT, yaml.safe_load(text))
    whole.results("all")
    return whole


def models(text):
    return {name: model.steps for name, model in plan(text).tagging.models.items()}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sede: 2", "sede: unknown key; did you mean seed?"),
        ("Tagging: {}", "Tagging: unknown key; did you mean tagging?"),
        ("engine: quick", "engine: 'quick' is not allowed; it should be 'fast' or 'reference'."),
        (
            "memory_gb: lots",
            "memory_gb: 'lots' is not allowed; it should be 'auto' or a valid number",
        ),
        ("tagging: 5", "tagging: 5 is not allowed; it should be keys and values."),
        ("tagging: {n_train: -5}", "tagging.n_train: -5"),
        ("tagging: {n_train: yes}", "tagging.n_train: "),
        (
            "tagging: {n_train: 1000, models: {gaussian: {members: 20}}}",
            "tagging.models.gaussian: asks for 40,000 training rows",
        ),
        (
            "tagging: {run: [gausian]}",
            "tagging.run: there is no model 'gausian'; did you mean gaussian?",
        ),
        ("tagging: {run: []}", "tagging.run: give at least one."),
        ("tagging: {run: [../x], models: {../x: {}}}", "tagging.run: '../x' names a folder"),
        ("tagging: {bins: [0, 0.6, 0.5, 1]}", "tagging.bins: edges must rise"),
        ("tagging: {bins: [0, half, 1]}", "tagging.bins[1]: 'half'"),
        ("tagging: {events: nowhere/*.root}", "tagging.events: no file matches nowhere/*.root"),
        (
            "tagging: {models: {gaussian: {c: 2}}}",
            "tagging.models.gaussian.c: unknown key; did you mean C?",
        ),
        ("tagging: {models: {gaussian: {C: 0}}}", "tagging.models.gaussian.C: 0"),
        (
            "tagging: {models: {gaussian: {depth: 2}}}",
            "gaussian.depth: unknown key; did you mean kernel.depth?",
        ),
        (
            "tagging: {models: {qubit: {kernel: {layer: 2}}}}",
            "qubit.kernel.layer: unknown key; did you mean layers?",
        ),
        (
            "tagging: {models: {qubit: {kernel: {layers: 12}}}}",
            "tagging.models.qubit.kernel.layers: ",
        ),
        ("tagging: {models: {gaussian: {pca: 131}}}", "tagging.models.gaussian.pca: "),
        (
            "tagging: {models: {x: {type: bdtt}}}",
            "tagging.models.x.type: 'bdtt' is unknown; did you mean bdt?",
        ),
        ("tagging: {run: x, models: {x: {type: vqc}}}", "tagging.models.x.pca: "),
        ("aperture: {load: {enrgy: 1}}", "aperture.load.enrgy: unknown key; did you mean energy?"),
        ("aperture: {particles: 2000}", "aperture.particles: 2,000 leave none to test"),
        ("events: a.root", "events: unknown key; did you mean tagging.events?"),
        ("aperture: {load: {energy: 3}}", "aperture.load.energy: 3"),
        ("tagging: {cut: 'Mbc >'}", "tagging.cut: "),
        (
            "tagging: {models: {gausian: {C: 3}}}",
            "gausian: is not in tagging.run; did you mean gaussian?",
        ),
        ("aperture: {models: {vqc_angle: {noise: lima}}}", "vqc_angle.noise: the circuit has 12"),
        ("tagging: {models: {gaussian: {kernel: {depth: 1e9}}}}", "less than or equal to 1000."),
        ("tagging: {models: {gaussian: {kernel: {depth: 10**9}}}}", "kernel.depth: '10**9'"),
        ("tagging: {models: {dnn: {hidden: [1000000, 1000000]}}}", "dnn.hidden[0]: 1000000"),
        ("aperture: {dp: 2}", "aperture.dp: 2"),
    ],
)
def test_a_fault_is_one_line_that_names_its_key(text, message):
    with pytest.raises(UserError, match=re.escape(message)) as refusal:
        plan(text)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        "{tagging: {n_train: 1e5}, aperture: null}",
        "tagging: {cut: 'null', models: {gaussian: {pca: 'null'}}}",
        "{engine: Fast, tagging: {n_train: 100_000, bins: Published}}",
        "tagging: {models: {gaussian: {C: 1e0, kernel: {map: Gaussian, beta: '0.1'}}}}",
    ],
)
def test_ways_of_typing_the_defaults_plan_the_same_work(text):
    assert plan(text).results("all") == plan("{}").results("all")


def test_a_spec_of_another_kind_replaces_the_default():
    changed = models("tagging: {models: {gaussian: {kernel: {map: qubit}}, qubit: {type: bdt}}}")
    assert changed["gaussian"].settings["kernel"]["qubits"] == 10
    assert changed["qubit"].settings["type"] == "bdt"


@pytest.mark.parametrize("preset", sorted(PRESETS.glob("*.yaml")))
def test_the_presets_are_valid(preset):
    assert plan(preset.read_text()).tagging.models


def test_every_key_is_explained():
    text = (ROOT / "config.yaml").read_text()
    for key in {*Config.model_fields, *TaggingConfig.model_fields, *ApertureConfig.model_fields}:
        assert key in ("tagging", "aperture", "studies") or re.search(
            rf"^ *{key}:.*# \S", text, re.MULTILINE
        ), key
    manual = (ROOT / "docs/reference/config.md").read_text()
    for section in (*SPECS.values(), GaussianSpec, QubitSpec):
        assert [key for key in section.model_fields if f"`{key}`" not in manual] == []
    for page, section in (
        ("control-sample", ControlSpec),
        ("error-seeds", ErrorSpec),
        ("lifetime", LifetimeSpec),
        ("frequency-maps", FrequencyMapConfig),
        ("optimisation", OptimiseSpec),
        ("scans", Scan),
    ):
        manual = (ROOT / f"docs/how-to/{page}.md").read_text()
        assert [key for key in section.model_fields if f"`{key}`" not in manual] == []


@pytest.mark.parametrize("cut", ["null", "__event__ > 0"])
def test_raising_n_train_simulates_the_same_test_and_validation_events(cut):
    small, large = (
        Plan(ROOT, yaml.safe_load(f"tagging: {{n_train: {size}, cut: {cut}}}")).tagging
        for size in (50_000, 130_000)
    )
    shared = [a for a, b in zip(small.chunks, large.chunks, strict=False) if a.name == b.name]
    assert shared == small.chunks[: len(shared)]
    assert sum(step.settings["events"] for step in shared) >= 80_000 * (1 if cut == "null" else 4)
    assert len({step.settings["chunk"] for step in large.chunks}) == len(large.chunks)
    assert large.dataset.settings["in_file_order"]


def test_a_repeated_key_is_refused(tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "tagging:\n  n_test: 100\nseed: 2\ntagging:\n  bins: equal\n"
    )
    with pytest.raises(UserError, match=r"tagging: is repeated .* line 4"):
        check_yaml_text(tmp_path / "mine.yaml")


@pytest.mark.parametrize("line", ["\xa0 n_test: 100", "  label: qr\xa0# mine", "  drop: [a,\xa0b]"])
def test_a_non_breaking_space_is_named(tmp_path, line):
    (tmp_path / "mine.yaml").write_text(f"tagging:\n{line}\n", "utf-8")
    with pytest.raises(UserError, match="line 2 has a non-breaking space"):
        check_yaml_text(tmp_path / "mine.yaml")


def test_lattices_of_one_stem_are_named_by_their_folders():
    names = lattice_names(["seeds/1/ring.mat", "seeds/10/ring.mat", "seeds/ideal.mat"])
    assert list(names.values()) == ["1/ring.mat", "10/ring.mat", "ideal"]


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("a.seq", 'CALL, FILE="k.str";'),
        ("a.madx", "call, file = k.str ;"),
        ("a.lte", "#include: k.str"),
    ],
)
def test_a_file_that_a_lattice_calls_is_part_of_it(tmp_path, name, line):
    (tmp_path / name).write_text(f"{line}\nring: line = (q);")
    (tmp_path / "k.str").write_text(line.replace("k.str", "inner.str"))
    steps = set()
    for strength in (1, 2):
        (tmp_path / "inner.str").write_text(f"k = {strength};")
        steps.add(Plan(ROOT, {"aperture": {"lattice": str(tmp_path / name)}}).aperture.ring.name)
    assert len(steps) == 2


def test_only_the_requested_target_is_planned():
    changes = {"tagging": {"events": "missing.root"}, "studies": {"run": "aperture"}}
    assert Plan(ROOT, changes).results("boundary")
    assert Plan(ROOT, changes).results("studies")
    assert Plan(ROOT, {"aperture": {"lattice": "missing.mat"}}).results("tagging")
    with pytest.raises(UserError, match=r"no file matches missing\.root"):
        Plan(ROOT, changes).results("all")
