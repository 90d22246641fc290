import gzip
import hashlib
import socket
import struct
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skgraphembed.datasets import (
    _fetch,
    fetch_coil20,
    fetch_mnist,
    fetch_mpeg7,
    fetch_tu,
)
from tests.datasets.samples import tu_files, write_folder, write_zip
from tests.datasets.test_images import COLOUR, GREY, encoded

PIXELS = (np.arange(3 * 784) % 251).astype(np.uint8).reshape(3, 28, 28)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.server.errors:
            self.send_error(self.server.errors.pop())
            return
        if (content := self.server.files.get(self.path[1:])) is None:
            self.send_error(404)
            return
        self.send_response(200)
        if self.server.states_length:
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: self.server.cut])

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        toy = write_zip(tmp_path / "served.zip", tu_files()).read_bytes()
        server.files, server.requests = {"TOY.zip": toy}, []
        server.cut, server.states_length, server.errors = None, True, []
        server.home = tmp_path / "home"
        server.options = {
            "data_home": server.home,
            "mirror": f"http://127.0.0.1:{server.server_port}/",
        }
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def saved(server):
    return [path.name for path in server.home.rglob("*") if path.is_file()]


def mnist_files():
    def idx(array):
        header = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape)
        return gzip.compress(header + array.tobytes())

    return {
        "train-images-idx3-ubyte.gz": idx(PIXELS[:2]),
        "train-labels-idx1-ubyte.gz": idx(np.uint8([5, 0])),
        "t10k-images-idx3-ubyte.gz": idx(PIXELS[2:]),
        "t10k-labels-idx1-ubyte.gz": idx(np.uint8([7])),
    }


def test_a_file_is_downloaded_once(server):
    for _ in range(2):
        X, y = fetch_tu("TOY", positions=[0, 1], return_X_y=True, **server.options)
        assert (X[0].positions.shape, y.tolist()) == ((3, 2), [1, -1, 1])
    assert server.requests == ["/TOY.zip"]
    assert saved(server) == ["TOY.zip"]


@pytest.mark.parametrize("states_length", [True, False])
def test_an_interrupted_download_leaves_nothing(server, states_length):
    server.cut, server.states_length = 400, states_length
    with pytest.raises(OSError, match=r"download failed.*save it as .*TOY\.zip"):
        fetch_tu("TOY", **server.options)
    assert saved(server) == []
    server.cut = None
    assert len(fetch_tu("TOY", **server.options).data) == 3


def test_an_unknown_name_is_asked_for_once_and_called_unknown(server):
    with pytest.raises(OSError, match=r"unknown.*404.*127\.0\.0\.1:\d+/NONE\.zip"):
        fetch_tu("NONE", **server.options)
    assert (server.requests, saved(server)) == (["/NONE.zip"], [])


def test_a_busy_server_is_asked_again_but_not_for_ever(server):
    server.errors = [503] * 5
    with pytest.raises(OSError, match="503"):
        fetch_tu("TOY", **server.options)
    assert len(fetch_tu("TOY", **server.options).data) == 3
    assert len(server.requests) == 6


def test_a_silent_server_times_out(server, monkeypatch):
    monkeypatch.setattr(_fetch, "_TIMEOUT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        mirror = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(OSError, match="timed out"):
            fetch_tu("TOY", data_home=server.home, mirror=mirror)
    assert saved(server) == []


def test_nothing_is_asked_for_without_leave_or_with_a_path_for_a_name(server):
    with pytest.raises(FileNotFoundError, match="download_if_missing=True"):
        fetch_tu("TOY", download_if_missing=False, **server.options)
    with pytest.raises(ValueError, match="use load_tu"):
        fetch_tu("../TOY", **server.options)
    assert server.requests == []


def test_mnist_is_kept_only_if_its_checksums_are_right(server, monkeypatch):
    server.files = mnist_files()
    with pytest.raises(OSError, match="checksum"):
        fetch_mnist(**server.options)
    assert saved(server) == []

    for name, content in server.files.items():
        monkeypatch.setitem(_fetch._SHA256, name, hashlib.sha256(content).hexdigest())
    mnist = fetch_mnist(**server.options)
    assert_array_equal(mnist.data, PIXELS)
    assert mnist.target.tolist() == [5, 0, 7]
    assert mnist.split.tolist() == ["train", "train", "test"]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"<html>",
        mnist_files()["train-images-idx3-ubyte.gz"][:-20],
        mnist_files()["train-labels-idx1-ubyte.gz"],
        gzip.compress(struct.pack(">4I", 0x803, 2**31, 28, 28)),
    ],
    ids=range(5),
)
def test_a_broken_mnist_file_is_named(server, content):
    files = {**mnist_files(), "train-images-idx3-ubyte.gz": content}
    write_folder(server.home / "mnist", files)
    with pytest.raises(ValueError, match=r"train-images.* is not a whole MNIST file"):
        fetch_mnist(**server.options)


def test_archives_placed_by_hand_are_used(server):
    server.home.mkdir()
    names = ["s/device0-1.gif", "s/confusions.gif", "s/bat-02.gif"]
    write_zip(server.home / "MPEG7dataset.zip", dict.fromkeys(names, encoded(COLOUR)))
    shapes = fetch_mpeg7(**server.options)
    assert shapes.target.tolist() == ["bat", "device0"]
    assert shapes.data[0].shape == GREY.shape

    names = ["c/obj10__0.png", "c/obj2__10.png", "c/obj2__9.png"]
    write_zip(server.home / "coil-20-proc.zip", dict.fromkeys(names, encoded()))
    coil = fetch_coil20(**server.options)
    assert (coil.target.tolist(), coil.view.tolist()) == ([2, 2, 10], [9, 10, 0])
    assert server.requests == []


def test_the_real_image_sets_have_their_counts(data_dir):
    options = {"data_home": data_dir, "download_if_missing": False, "return_X_y": True}
    X, y = fetch_mnist(**options)
    assert (X.shape, y[:5].tolist()) == ((70000, 28, 28), [5, 0, 4, 1, 9])
    X, y = fetch_mpeg7(**options)
    assert list(Counter(y).values()) == [20] * 70
    assert {image.ndim for image in X} == {2}
    X, y = fetch_coil20(**options)
    assert X.shape == (1440, 128, 128)
    assert_array_equal(y, np.arange(1, 21).repeat(72))
