"""Runs docs/hiding-recipes.md: each rule gives the answers that the page shows."""
import json
import re

import pytest

from harness import ROOT, dump, pg_tool, run

PAGE = (ROOT / "docs" / "hiding-recipes.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.own_session
def test_the_recipes_give_what_the_page_shows(hosts, serve):
    shop, copy = hosts.create("libpq", *blocks("sql")), hosts.create("libpq")
    gateway = serve([json.loads(rule) | {"hostDsn": shop.dsn()} for rule in blocks("json")],
                    env={"MASK_KEY": "a key"})
    script = dump(gateway.url("masked"), "--no-owner")
    restore = run(pg_tool("psql"), "-Xv", "ON_ERROR_STOP=1", copy.dsn(), input=script)
    assert restore.returncode == 0, restore.stderr
    assert "UNIQUE (email)" in script

    sessions = "\n".join(blocks("console"))
    exchanges = re.findall(r"^(\w+)=> (.*)\n((?:.+\n)+)", sessions, re.MULTILINE)
    assert len(exchanges) == 5
    for alias, sql, expected in exchanges:
        url = copy.dsn() if alias == "shop_dev" else gateway.url(alias)
        answer = run(pg_tool("psql"), "-X", "-c", sql, url)
        assert re.sub(r" +\n", "\n", answer.stdout).rstrip() == expected.rstrip(), answer.stderr
