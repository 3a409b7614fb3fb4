"""A real server on loopback, in a thread of the tests."""

import threading
from contextlib import contextmanager
from functools import cache

import cv2
import httpx
from conftest import image

from traitfuse import Gallery
from traitfuse.service import Settings, create_app
from traitfuse.service.server import Endpoint, server
from traitfuse.storage.access import Tokens

VEINS = ("palm_vein", "finger_vein")
AWKWARD_NAMES = [
    "<img src=x onerror=\"document.title='run'\">",
    "Robert'); DROP TABLE subjects;--",
    "a/b\\c?d#e&f=g+h",
    "..",
    "%2F%00 %s {0}",
    "=SUM(A1:A9)",
    "Zoë 李 مريم 🖐",
]


def encoded(pixels):
    return cv2.imencode(".png", pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].tobytes()


@cache
def png(seed, trait, sample=0):
    return encoded(image(seed, trait, sample))


def pngs(seed, sample=0, traits=VEINS):
    return {trait: png(seed, trait, sample) for trait in traits}


def finger(seed, sample=0):
    """The cheapest capture."""
    return pngs(seed, sample, ["finger_vein"])


class Client(httpx.Client):
    def __init__(self, url, token=None, **options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=url, headers=headers, timeout=120, trust_env=False, **options)
        self.token = token

    def upload(self, path, images, **fields):
        pairs = images.items() if isinstance(images, dict) else images
        return self.post(path, data=fields, files=[(key, ("a", data)) for key, data in pairs])


class Replica:
    def __init__(self, gallery, url, app):
        self.gallery, self.url, self.app = gallery, url, app
        self.tokens, self.clients = Tokens(gallery.store.database), []

    def client(self, token=None):
        self.clients.append(Client(self.url, token, verify=False))  # loading the CAs is slow
        return self.clients[-1]

    def holder(self, role):
        """A client with a new token."""
        return self.client(self.tokens.create(f"{role}{len(self.tokens.all())}", role))


@contextmanager
def serving(location, key_file=None, helpers=0, **settings):
    endpoint = Endpoint(port=0)
    with (
        Gallery.open(location, create=True, key_file=key_file, helpers=helpers) as gallery,
        endpoint.listen() as listener,
    ):
        app = create_app(gallery, Settings(**settings))
        running, replica = server(app, endpoint), Replica(gallery, endpoint.url(listener), app)
        thread = threading.Thread(target=running.run, args=[[listener]])
        thread.start()
        try:
            assert replica.client().get("/health").status_code == 200
            yield replica
        finally:
            for client in replica.clients:
                client.close()
            running.should_exit = True
            thread.join()


def failure(response):
    """The status and the cause of a well-formed error."""
    assert response.headers["content-type"] == "application/json"
    assert response.json()["error"] and "Traceback" not in response.text
    return response.status_code, response.json()["cause"]
