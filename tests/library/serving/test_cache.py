import gc

import pytest

from cuecard.library.serving.catalogue import Layer
from cuecard.prompts import Prompt


@pytest.mark.slow
def test_a_worker_lets_go_of_what_a_release_replaced(site):
    token = site.person("sam@example.com")
    for number in range(20):
        site.push(token, {"replaced.md": f"Version {number}"})
        assert site.text("replaced", token) == f"Version {number}"
        assert site.rpc("prompts/list", token=token).is_success

    gc.collect()
    prompts = [each for each in gc.get_objects() if type(each) is Prompt and each.name == "replaced"]
    layers = [each for each in gc.get_objects() if type(each) is Layer and "replaced" in each.entries]
    # A poll that arrives during a reload can leave one behind, for the cache's bound to remove.
    assert 1 <= len(prompts) < 10
    assert len(layers) < 10


def test_prompts_that_share_a_partial_keep_their_own_text_however_long(site):
    seller, other = site.person("sam@example.com", teams=["sales"]), site.person("kim@example.com")
    files = {
        "_tone.md": "plain",
        "sales/_tone.md": "---\naudience: team:sales\n---\nfor {{ user.team.name }}",
    }
    for name, repeats in (("short", 1), ("brief", 1), ("long", 400), ("longer", 400)):
        files[f"{name}.md"] = name + '{{ "" }}' * repeats + ' {% include "_tone" %}'
    site.push(seller, files)
    for name in ("long", "short", "longer", "brief") * 2:
        assert [site.text(name, each) for each in (seller, other)] == [f"{name} for sales", f"{name} plain"]
