import json
import os
import re
import subprocess

from tests.support import ROOT


def test_the_integration_guides_requests_work(university, site):
    blocks = re.findall(r"```sh\n(curl .*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)
    assert len(blocks) >= 8
    with site.adopt(university).serving() as server:
        env = {"PATH": os.environ["PATH"], "API": f"{server.address}/v1", "AUTH": f"Authorization: Bearer {site.key()}"}
        for block in blocks:
            done = subprocess.run(["sh", "-ec", block], env=env, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            assert "DELETE" in block or "status" not in json.loads(done.stdout), block
            assert '"unknown_courses":["' not in done.stdout, block
        assert not re.search(r'"status":[45]', server.log.read_text())
