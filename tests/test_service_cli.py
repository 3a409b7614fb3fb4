"""`serve`, `token` and `demo --serve`, as processes on loopback."""

import datetime
import ipaddress
import json
import os
import ssl
import subprocess
import sys
from contextlib import contextmanager

import pytest
from conftest import run
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from serving import Client, finger

from traitfuse import BadInput
from traitfuse.service.server import Endpoint


@contextmanager
def started(*arguments, **options):
    command = [sys.executable, "-m", "traitfuse", *map(str, arguments), "--port=0", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def stopped(process):
    process.terminate()
    log = process.communicate(timeout=60)[1]
    assert process.returncode == 0 and "Traceback" not in log
    return log


@pytest.fixture
def certificate(tmp_path):
    """With its key, for 127.0.0.1."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, hour = x509.Name.from_rfc4514_string("CN=tests"), datetime.timedelta(hours=1)
    host = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - hour, now + hour)
    pem, files = serialization.Encoding.PEM, (tmp_path / "cert.pem", tmp_path / "key.pem")
    files[0].write_bytes(
        builder.add_extension(host, False).sign(key, hashes.SHA256()).public_bytes(pem)
    )
    files[1].write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return files


def test_replicas_that_start_together_print_one_token_and_one_speaks_tls(tmp_path, certificate):
    gallery, tls = (
        tmp_path / "staff.db",
        ("--tls-cert", certificate[0], "--tls-key", certificate[1]),
    )
    with started("serve", gallery) as one, started("serve", gallery, *tls) as two:
        plain, secure = (json.loads(process.stdout.readline()) for process in (one, two))
        (token,) = filter(None, (plain["token"], secure["token"]))
        assert plain["url"].startswith("http://127.0.0.1:") and secure["url"].startswith("https:")
        trust = ssl.create_default_context(cafile=certificate[0])
        with Client(secure["url"], token, verify=trust) as admin:
            assert admin.upload("/enrol", finger(1), subject="Lovelace").is_success
            assert admin.get("/subjects?containing=Lovelace").json()["enrolled"] == 1
        with Client(plain["url"], run("token", "create", gallery, "door").stdout.strip()) as door:
            assert door.upload("/identify", finger(1, 1)).json() == {"subject": "Lovelace"}
            assert run("token", "revoke", gallery, "door").returncode == 0
            assert door.get("/whoami").status_code == 401
        log = stopped(one) + stopped(two)
    assert "GET /subjects 200" in log and "Lovelace" not in log and "tf_" not in log
    listed = json.loads(run("token", "list", gallery, "--json").stdout)["tokens"]
    assert [(each["name"], each["role"], bool(each["revoked"])) for each in listed] == [
        ("first-admin", "admin", False),
        ("door", "match", True),
    ]


def test_only_loopback_may_be_in_the_clear(certificate):
    """Nothing is bound here."""
    for host in ("0.0.0.0", "::"):
        with pytest.raises(BadInput, match="in the clear"):
            Endpoint(host).checked_address()
        assert Endpoint(host, behind_proxy=True).checked_address()[1] == host
        assert Endpoint(host, 0, *certificate).checked_address()[1] == host
    assert Endpoint("localhost").checked_address()[1] in ("127.0.0.1", "::1")
    for files in [(certificate[0], None), (None, certificate[1]), certificate[::-1]]:
        with pytest.raises(BadInput, match="key"):
            Endpoint("127.0.0.1", 0, *files).checked_address()


def test_a_server_that_cannot_start_leaves_no_gallery(tmp_path):
    with Endpoint(port=0).listen() as taken:
        done = run("serve", tmp_path / "staff.db", "--port", taken.getsockname()[1])
    assert done.returncode == 2 and "cannot listen" in done.stderr
    assert not (tmp_path / "staff.db").exists()


def test_the_demo_serves_synthetic_people_and_erases_them(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    with started("demo", "--serve", cwd=tmp_path, env={**os.environ, "TMPDIR": scratch}) as demo:
        found = json.loads(demo.stdout.readline())
        person = tmp_path / "traitfuse-demo" / "synthetic" / "person-02"
        probe = {trait.name: (trait / "2_1.png").read_bytes() for trait in person.iterdir()}
        with Client(found["url"], found["token"]) as admin:
            assert admin.upload("/identify", probe).json()["subject"] == "person-02"
        assert list(scratch.rglob("demo.db"))
        stopped(demo)
    assert not list(scratch.iterdir())
