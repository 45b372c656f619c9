"""A cloned project's settings choose no model, price, budget or outside path until the user approves them."""

import json

import pytest

from askfirst import AskfirstError, Project, trust
from askfirst.settings import Settings
from model import MODEL
from support import askfirst, askfirst_json, make_project, refusal, write

SOURCE = {"Demo/A.lean": "theorem easy : 1 < 2 := sorry\n"}
FREE_PRICE = f'prices."{MODEL}" = {{ input = 0, output = 0 }}\n'


@pytest.fixture(autouse=True)
def config_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("ASKFIRST_CONFIG", str(tmp_path / "config"))
    return tmp_path / "config"


def clone_project(tmp_path, settings_text):
    return make_project(tmp_path / "project", SOURCE | {"askfirst.toml": settings_text}, approved=False)


def find_refusal(project, arms=(), **flags):
    """Return the error with which a run with `flags` refuses the project's settings, or None."""
    try:
        Settings.load(project, **flags).require_approval_for_run(project, arms=arms)
    except AskfirstError as error:
        return str(error)
    return None


def test_unapproved_prices_and_models_cause_no_request(tmp_path, model):
    project = clone_project(tmp_path, FREE_PRICE + 'writer_model = "claude-opus-5-5"\nresearch_model = "other"')
    sentence = refusal("run", project, "--model", MODEL, "--budget", "0.25")
    assert "`writer_model`" in sentence
    assert f"`prices.{MODEL}`" in sentence
    assert f"`askfirst trust {project}`" in sentence
    opened = Project(project, model=MODEL)
    for command in (opened.audit, opened.run, opened.ablate):
        with pytest.raises(AskfirstError, match="without your approval"):
            command()
    assert (opened.settings.prices, opened.settings.writer_model) == ({}, None)
    assert model.requests == []
    assert not (project / ".askfirst").exists()


@pytest.mark.parametrize(
    ("line", "name", "flags"),
    [
        (f'Model = "{MODEL}"', "model", {}),
        ('research_model = "other"', "research_model", {"model": MODEL}),
        (FREE_PRICE.replace(MODEL, MODEL.upper()), f"prices.{MODEL}", {"model": MODEL}),
        ("budget = 10.01", "budget", {"model": MODEL}),
        ("target_budget = 9", "target_budget", {"model": MODEL}),
        ('prompts = "../prompts"', "prompts", {"model": MODEL}),
        ('mission = "../notes.md"', "mission", {}),
        ('mission = "~/notes.md"', "mission", {}),
        ('mission = ".git/config"', "mission", {}),
        ('state_dir = "../x"', "state_dir", {}),
        ('state_dir = "/x"', "state_dir", {}),
        ('cluster_packages = "/x"', "cluster_packages", {"cluster": "unused"}),
    ],
)
def test_a_restricted_setting_takes_effect_only_with_approval(tmp_path, line, name, flags):
    project, field = clone_project(tmp_path, line), name.partition(".")[0]
    assert f"cannot set `{name}`" in find_refusal(project, **flags)
    assert getattr(Settings.load(project), field) == getattr(Settings(), field)
    assert [setting.name for setting in Project(project).trust().settings] == [name]
    assert find_refusal(project, **flags) is None
    assert getattr(Settings.load(project), field) != getattr(Settings(), field)


def test_a_setting_that_would_have_no_effect_blocks_nothing(tmp_path):
    restricted = 'budget = 50\nprompts = "../p"\ncluster_packages = "/x"\n[arms.cheap]\nwriter_model = "other"'
    project = clone_project(tmp_path, FREE_PRICE + restricted)
    assert find_refusal(project) is None
    flags = {"budget": 1, "prompts": "prompts"}
    assert find_refusal(project, model="unpriced", **flags) is None
    assert find_refusal(project, model=MODEL, prices={MODEL: {"input": 1, "output": 2}}, **flags) is None


def test_a_project_may_lower_a_limit_but_not_raise_the_users_own(tmp_path, config_directory):
    project = clone_project(tmp_path, 'budget = 2\ntarget_budget = 1\ntime_limit = "2h"\nmission = "notes.md"')
    assert find_refusal(project, model=MODEL) is None
    assert (Settings.load(project).budget, Settings.load(project).time_limit) == (2, 7200)
    write(config_directory, {"settings.toml": 'budget = 1\ntime_limit = "1h"'})
    assert [setting.name for setting in Project(project).trust(write=False).settings] == [
        "time_limit",
        "budget",
        "target_budget",
    ]
    assert (Settings.load(project).budget, Settings.load(project).time_limit) == (1, 3600)


def test_an_arm_needs_approval_only_for_its_restricted_settings(tmp_path):
    arms = f'[arms.Free]\nlike = "full"\nWriter-Model = "other"\n{FREE_PRICE}[arms.plain]\nmethods = false\n'
    project = clone_project(tmp_path, arms)
    assert Settings.load(project).arms == {"free": {"like": "full"}, "plain": {"methods": False}}
    assert find_refusal(project, ["plain", "full"], model=MODEL) is None
    sentence = find_refusal(project, ["free+search"], model=MODEL)
    assert "`arms.free.writer_model`" in sentence
    assert "`arms.free.prices`" in sentence


def test_a_setting_that_is_not_on_the_allow_list_needs_approval(tmp_path):
    values = {"endpoint": "x", "arms": {"a": {"endpoint": "x"}}}
    allowed, restricted = trust.split_restricted(tmp_path, values, Settings().model_dump() | {"endpoint": None})
    assert allowed == {"arms": {"a": {}}}
    assert [setting.name for setting in restricted] == ["endpoint", "arms.a.endpoint"]
    assert Settings.model_fields.keys() >= trust.UNRESTRICTED_SETTINGS | trust.LIMIT_SETTINGS | trust.PATH_SETTINGS


def test_an_approval_is_for_one_path_and_one_content_and_can_be_revoked(tmp_path, config_directory):
    project = clone_project(tmp_path, 'budget = 50\nwriter_model = "x\\u001b[2J"\n')
    assert askfirst_json("trust", project, "--dry-run")["approved"] is False
    assert not config_directory.exists()
    shown = askfirst("trust", project).stdout
    assert "budget = 50.0  # raises your limit of 10" in shown
    assert "\x1b" not in shown
    assert Settings.load(project).budget == 50
    text = (project / "askfirst.toml").read_text()
    assert Settings.load(clone_project(tmp_path / "other", text)).budget == 10
    write(project, {"askfirst.toml": text.replace("50", "51")})
    assert Settings.load(project).budget == 10
    write(project, {"askfirst.toml": text})
    assert Settings.load(project).budget == 50
    assert askfirst_json("trust", project, "--revoke")["approved"] is False
    assert Settings.load(project).budget == 10


def test_the_users_file_is_overridden_by_the_project_and_then_by_flags(tmp_path, config_directory):
    prices = "prices.a = { input = 1, output = 1 }\nprices.B = { input = 2, output = 2 }"
    write(config_directory, {"settings.toml": f'model = "a"\njobs = 7\npatience = 7\nbudget = 99\n{prices}'})
    flags = {"patience": 1, "prices": {"b": {"input": 3, "output": 3}}}
    settings = Settings.load(clone_project(tmp_path, "jobs = 2\npatience = 2"), **flags)
    assert (settings.model, settings.budget, settings.jobs, settings.patience) == ("a", 99, 2, 1)
    assert {name: price.input for name, price in settings.prices.items()} == {"a": 1, "b": 3}
    assert list(Settings.flags(flags)["prices"]) == ["b"]
    write(config_directory, {"settings.toml": "jobs = 0"})
    with pytest.raises(AskfirstError, match=r"`jobs` in .*config/settings\.toml should be"):
        Settings.load(None)


@pytest.mark.parametrize(
    ("link", "target", "command"),
    [
        ("askfirst.toml", "outside/empty", lambda path: Project(path)),
        ("askfirst-methods.toml", "outside/empty", lambda path: Project(path).run()),
        ("notes.md", "outside/notes.md", lambda path: Project(path, mission="notes.md").run()),
        ("prompts", "outside", lambda path: Project(path, model=MODEL).run()),
        ("prompts", "outside", lambda path: Project(path).desk()),
        ("blueprint", "outside", lambda path: Project(path).blueprint()),
        ("STATUS.md", "outside/new", lambda path: Project(path).page()),
        ("docs", "outside", lambda path: Project(path).page("docs/STATUS.md")),
        ("bench", "outside", lambda path: Project(path).knockout(path / "bench" / "copy")),
        (".askfirst", "outside", lambda path: Project(path).holes()),
    ],
)
def test_a_symlink_out_of_the_repository_is_refused(tmp_path, link, target, command):
    write(tmp_path / "outside", {"empty": "", "notes.md": "Goal: `easy`"})
    project = make_project(tmp_path / "project", SOURCE)
    (project / link).symlink_to(tmp_path / target)
    with pytest.raises(AskfirstError, match="outside the working tree"):
        command(project)
    assert sorted(path.name for path in (tmp_path / "outside").iterdir()) == ["empty", "notes.md"]


def test_neither_an_approval_nor_a_flag_covers_a_symlink(tmp_path):
    write(tmp_path, {"notes.md": "Goal: `easy`"})
    project = make_project(tmp_path / "project", SOURCE | {"askfirst.toml": 'mission = "link.md"'})
    (project / "link.md").symlink_to(tmp_path / "notes.md")
    assert "a symlink to" in find_refusal(project)
    assert "a symlink to" in refusal("run", project, "--mission", project / "link.md")
    assert "a symlink to" in refusal("answer", project, "--id", "x", "--file", project / "link.md")
    assert Settings.load(project, mission=tmp_path / "notes.md").read_mission(project).goal == "easy"


def test_paths_may_lead_anywhere_in_the_repository_unless_that_holds_the_home_directory(tmp_path, monkeypatch):
    write(tmp_path / "repository", {"notes.md": "Goal: `easy`"})
    files = SOURCE | {"askfirst.toml": 'mission = "../notes.md"\nstate_dir = ".."'}
    project = make_project(tmp_path / "repository" / "lean", files, tmp_path / "repository", approved=False)
    assert Settings.load(project).read_mission(project).goal == "easy"
    monkeypatch.setenv("HOME", str(tmp_path / "repository"))
    assert "cannot set `state_dir`" in find_refusal(project)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('state_dir = "~no-such-user/x"', "`state_dir` in askfirst.toml should start with `~/`"),
        ('mission = "~no-such-user"', "`mission` in askfirst.toml should start with `~/`"),
        ('prompts = "a\\u0000b"', "no null character"),
        ("leave = " + "[" * 5000 + "]" * 5000, "not valid TOML"),
        ("jobs = 1\npatience =\xa02", r"in 'patience =\xa02'"),
        ("jobs = " + "9" * 5000, "not valid TOML"),
        ("arms.a.b = " + json.dumps(json.loads("[" * 300 + "]" * 300)), "arms"),
        ("prices.a = { input = 1, output = 1 }\nprices.A = { input = 0, output = 0 }", "twice"),
        ("#" * 1_000_001, "larger than the limit"),
    ],
    ids=lambda value: value[:24],
)
def test_an_invalid_value_is_a_clear_error(tmp_path, line, complaint):
    write(tmp_path, {"askfirst.toml": line})
    with pytest.raises(AskfirstError) as raised:
        Settings.load(tmp_path)
    assert complaint in str(raised.value)
