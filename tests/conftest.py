import asyncio
import os

import pytest
from hypothesis import settings

from askfirst.lean import toolchain as toolchains
from model import ScriptedModel
from support import EXAMPLE

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def toolchain(tmp_path_factory):
    """Real Lean, installed as a first run would install it. Without it the tests fail."""
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "GIT_AUTHOR", "GIT_COMMITTER"))]:
        del os.environ[name]
    os.environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    os.environ["ASKFIRST_REPLAY"] = "worker"  # LeanDojo takes seconds for each proof, and has its own tests.
    os.environ["ANTHROPIC_CONFIG_DIR"] = str(tmp_path_factory.mktemp("no-profile"))
    os.environ["ASKFIRST_CONFIG"] = str(tmp_path_factory.mktemp("config"))
    found = asyncio.run(toolchains.resolve(EXAMPLE, allow_other=False, say=print))
    os.environ["PATH"] = f"{found.prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"
    return found


def _serving():
    """A scripted Messages API on loopback, which the SDK is pointed at. Set its `script`."""
    with ScriptedModel() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANTHROPIC_API_KEY", server.key)
        patch.setenv("ANTHROPIC_BASE_URL", server.url)
        yield server
    assert server.violations == []


model = pytest.fixture(_serving, name="model")
shared_model = pytest.fixture(_serving, name="shared_model", scope="module")
