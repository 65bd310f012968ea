import json
from datetime import UTC, datetime

from cuecard import logs


def test_lines_that_share_a_write_are_all_written_in_order_and_like_any_other(capsys):
    logs.log.info("request", number=-1)
    common = {"event": "request", "level": "info", "timestamp": datetime.now(UTC)}
    logs.log_many([common | {"number": number} for number in range(25)])
    usual, *lines = map(json.loads, capsys.readouterr().err.splitlines())
    assert [line["number"] for line in lines] == list(range(25))
    assert {(*sorted(line), line["timestamp"][-1]) for line in lines} == {(*sorted(usual), "Z")}
