import socket

import httpx
import pytest
from click.testing import CliRunner
from drawing import scene
from fastapi import FastAPI
from fastapi.testclient import TestClient
from serving import cbir_serve

import cbir
from cbir.cli import main
from cbir.web import create_app

EVERYTHING = ["/", "/static/js/main.js", "/openapi.json", "/api/info", "/api/preview?id=a"]
# Test clients call the application directly, so these names and addresses are never looked up or connected to.
ELSEWHERE = "http://192.0.2.7:8000"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    with cbir.Index(tmp_path_factory.mktemp("index") / "index.cbir") as index:
        index.add(scene(0), id="a")
        yield index


def statuses(client, prefix="", **headers):
    return {client.get(prefix + address, headers=headers).status_code for address in EVERYTHING}


def test_only_loopback_names_are_answered_by_default(index):
    client = TestClient(create_app(index), "http://localhost")
    for host in "localhost", "LOCALHOST.:8000", "127.0.0.1:80", "[::1]:8000":
        assert statuses(client, host=host) == {200}
    for host in (
        "example.com",
        "localhost.example.com",
        "127.0.0.1.example.com",
        "localhost:80@example.com",
        "192.0.2.7",
        "",
    ):
        assert statuses(client, host=host) == {400}


def test_another_address_needs_a_token_whatever_the_host_header_says(index):
    assert statuses(TestClient(create_app(index), ELSEWHERE), host="localhost") == {403}

    client = TestClient(create_app(index, token="s3cret"), ELSEWHERE)
    assert statuses(client) == statuses(client, authorization="Bearer wrong") == {401}
    assert client.get("/?token=é").status_code == 401
    assert statuses(client, authorization="Bearer s3cret") == {200}
    assert statuses(client, authorization="Bearer s3cret", host="example.com") == {400}


def test_a_token_in_a_link_becomes_a_cookie(index):
    client = TestClient(create_app(index, token="s3cret"), "http://localhost")
    response = client.get("/api/entry?token=s3cret&id=a")
    assert (str(response.url), response.json()["id"]) == ("http://localhost/api/entry?id=a", "a")
    cookie = response.history[0].headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "s3cret" not in cookie
    assert statuses(client) == {200}


def test_other_sites_may_link_to_it_but_not_use_it(index):
    client = TestClient(create_app(index), "http://localhost")
    assert statuses(client, **{"sec-fetch-site": "cross-site", "sec-fetch-mode": "no-cors"}) == {403}
    page = client.get("/", headers={"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate"})
    assert page.status_code == 200
    assert "default-src 'self'" in page.headers["content-security-policy"]


@pytest.mark.parametrize("token", [None, "s3cret"])
def test_mounted_under_a_prefix(index, token):
    shop = FastAPI()
    shop.mount("/tools/find", create_app(index, hosts=["shop.example"], token=token))
    client = TestClient(shop, "http://shop.example")
    if token:
        assert str(client.get(f"/tools/find/?token={token}").url) == "http://shop.example/tools/find/"
    assert statuses(client, "/tools/find") == {200}
    assert statuses(client, "/tools/find", host="other.example") == {400}
    assert client.get("/tools/find/openapi.json").json()["servers"] == [{"url": "/tools/find"}]


@pytest.mark.parametrize("options", [{"token": ""}, {"token": "a b"}, {"hosts": "shop.example"}, {"max_k": 0}])
def test_wrong_options(index, options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        create_app(index, **options)


@pytest.mark.parametrize("options", [["--host", "0.0.0.0"], ["--host", ""], ["--allow-host", "pictures.example"]])
def test_the_command_refuses_to_go_public_without_a_token(options):
    result = CliRunner(env={"CBIR_TOKEN": None}).invoke(main, ["serve", "--db", "missing.cbir", *options])
    assert result.exit_code == 1
    assert "needs a token" in result.stderr


def test_the_command_names_a_busy_port(index):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = CliRunner().invoke(main, ["serve", "--db", str(index.path), "--port", str(taken.getsockname()[1])])
    assert "address already in use" in result.stderr


def test_the_command_prints_a_link_that_works(index):
    with cbir_serve(index.path, "--token", "s3cret&more") as (_, link), httpx.Client(trust_env=False) as client:
        assert link.startswith("http://127.0.0.1:")
        assert client.get(link.partition("?")[0]).status_code == 401
        assert "<title>cbir</title>" in client.get(link, follow_redirects=True).text
