import subprocess
import sys

# Prints what a worker has loaded once it is built, and whether the models of each kind have validators.
WORKER = """
import sys
from cuecard.cli.operate.serve import build
from cuecard.settings import Settings

build(Settings(), ())
print(sorted({"alembic", "babel", "rich", "scim2_models"} & sys.modules.keys()))

import mcp_types, pydantic, rich
from cuecard.api.models import Input

class Operators(pydantic.BaseModel):
    name: str

print([model.__pydantic_complete__ for model in (mcp_types.ListRootsRequest, Input, Operators)])
"""


def test_a_worker_loads_only_what_it_needs_and_leaves_later_imports_alone(settings):
    shown = subprocess.check_output([sys.executable, "-c", WORKER], text=True)
    assert shown.splitlines() == ["[]", "[False, True, True]"]
