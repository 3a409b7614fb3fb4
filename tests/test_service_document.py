"""The OpenAPI document tells the truth, and is enough to write a client from."""

import subprocess
import sys

import pytest
from serving import finger, png, serving

# No schema can say that a file shows a hand, so these routes may refuse a well-formed request.
CONFIG = """
[[operations]]
include-path = ["/enrol", "/verify", "/identify", "/inspect"]
checks.positive_data_acceptance.expected-statuses = ["2xx", 403, 404, 409, 422, 429]
"""


@pytest.fixture
def replica(tmp_path):
    with serving(tmp_path / "staff.db") as replica:
        replica.gallery.enrol("bo", finger(2))
        yield replica


def test_schemathesis_finds_nothing(replica, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    command = [
        *(sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"),
        *("run", f"{replica.url}/openapi.json", "--checks=all", "--seed=1", "--max-examples=10"),
        f"--header=Authorization: Bearer {replica.holder('admin').token}",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Tested: 16" in done.stdout


@pytest.mark.parametrize("role", ["admin", "match"])
def test_a_client_from_the_document_gets_what_it_describes(replica, role):
    """With real images, which Schemathesis cannot make."""
    import schemathesis

    document = replica.client().get("/openapi.json").json()
    schema, client = schemathesis.openapi.from_dict(document), replica.holder(role)
    replica.gallery.enrol("ada", finger(1))
    for sample, path in enumerate(["/enrol", "/verify", "/identify", "/inspect"], 1):
        operation = document["paths"][path]["post"]
        form = operation["requestBody"]["content"]["multipart/form-data"]["schema"]
        assert form["properties"]["finger_vein"]["items"]["format"] == "binary"
        fields = {
            name: form["properties"][name]["examples"][0] for name in form.get("required", [])
        }
        answer = client.upload(path, {"finger_vein": png(1, "finger_vein", sample)}, **fields)
        allowed = role in operation["description"].rpartition("Roles:")[2]
        assert answer.status_code == (200 if allowed else 403)
        answer.request.read()
        schema[path]["POST"].validate_response(answer)
