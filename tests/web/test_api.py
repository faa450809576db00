import io
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import numpy as np
import pytest
from drawing import encoded, scene
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import cbir
from cbir.web import create_app

ODD_IDS = ["a/../b?c=d&e#f", "line\nbreak +%41\0", "\udcff\ud800", "<b>é</b> 🌄"]
PHOTO = encoded(scene(0))


def client_of(index, **options):
    return TestClient(create_app(index, **options), "http://localhost")


def picture_in(response):
    assert response.headers["content-type"] == "image/jpeg"
    return Image.open(io.BytesIO(response.content))


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    for seed in range(6):
        scene(seed).save(folder / f"{seed}.jpg")
    with cbir.Index() as index:
        index.add_many(sorted(folder.iterdir()), ids=list("012345"), metadata=[{"n": n} for n in range(6)])
        index.add_many([scene(10 + i) for i in range(len(ODD_IDS))], ids=ODD_IDS)
        index.add(scene(1).reduce(2), id="small")
        yield index


@pytest.fixture(scope="module")
def client(index):
    with client_of(index, max_upload=100_000, max_k=50) as client:
        yield client


def test_info_and_entries(client, index):
    info = client.get("/api/info").json()
    assert (info["entries"], info["max_k"], info["max_upload"]) == (len(index), 50, 100_000)
    assert "semantic" not in info["methods"]
    for method in info["methods"]:
        assert client.get("/api/query", params={"id": "1", "method": method}).status_code == 200
    page = client.get("/api/entries?start=1&limit=2").json()
    assert page["total"] == len(index)
    assert [(e["name"], e["metadata"], e["width"]) for e in page["entries"]] == [
        (f"{n}.jpg", {"n": n}, 384) for n in (1, 2)
    ]
    assert client.get(f"/api/entries?start={10**30}").json()["entries"] == []


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("", {}),
        ("k=3&method=shape", {"k": 3, "method": "shape"}),
        ("region=10,20,200,220", {"region": (10, 20, 200, 220)}),
        ("like=2&like=3&unlike=4", {"like": ["2", "3"], "unlike": ["4"]}),
        ('where={"n":{">":3}}', {"where": {"n": {">": 3}}}),
        ("min_similarity=0.9", {"min_similarity": 0.9}),
    ],
)
def test_queries_give_what_python_does(client, index, text, settings):
    by_upload = client.post(f"/api/query?{text}", content=PHOTO), index.query(PHOTO, **settings)
    by_id = client.get(f"/api/query?id=1&{text}"), index.query(id="1", **settings)
    for response, hits in by_upload, by_id:
        found = [(hit["id"], hit["score"], hit["similarity"]) for hit in response.json()["hits"]]
        assert found == [(hit.id, hit.score, hit.similarity) for hit in hits] != []


def test_an_index_with_an_encoder_offers_the_semantic_method(tmp_path):
    class Thumbs:
        name = "thumbs"

        def __call__(self, pictures):
            return [np.ravel(picture.resize((4, 4))) - 128.0 for picture in pictures]

    with cbir.Index(tmp_path / "index.cbir", encoder=Thumbs()) as index:
        index.add_many([PHOTO, scene(1)], ids=["a", "b"])
        client = client_of(index)
        assert "semantic" in client.get("/api/info").json()["methods"]
        for method in "auto", "semantic":
            hit = client.post(f"/api/query?method={method}", content=PHOTO).json()["hits"][1]
            found = client.post(f"/api/explain?hit=b&method={method}", content=PHOTO).json()
            assert found["similarity"] == hit["similarity"]
            assert "Other cues" in found["summary"]
    with cbir.Index(tmp_path / "index.cbir") as index:
        assert client_of(index).post("/api/query?method=semantic", content=PHOTO).status_code == 503


def test_a_copy_has_its_placement(client):
    mirrored = encoded(scene(2).transpose(Image.Transpose.FLIP_LEFT_RIGHT))
    [hit] = client.post("/api/query?method=copy", content=mirrored).json()["hits"]
    assert (hit["id"], hit["placement"]["changes"]) == ("2", ["mirrored"])


@pytest.mark.parametrize("id", ODD_IDS, ids=ascii)
def test_any_id_can_be_named(client, index, id):
    name = quote(id, safe="", errors="surrogatepass")
    assert client.get(f"/api/entry?id={name}").json()["id"] == id
    assert client.get(f"/api/preview?id={name}").content == index.preview(id)
    assert client.get(f"/api/query?id=0&like={name}&k=2").json()["hits"][0]["id"] == id


@pytest.mark.parametrize(
    ("address", "status", "words"),
    [
        ("query", 422, "id: field required"),
        ("query?id=nope", 404, "no entry has the id 'nope'"),
        ("query?id=0&like=nope", 404, "'nope'"),
        ("query?id=0&k=0", 422, "k: input should be greater than or equal to 1"),
        ("query?id=0&k=51", 422, "k: input should be less than or equal to 50"),
        ("query?id=0&k=many", 422, "k: input should be a valid integer"),
        ("query?id=0&method=magic", 422, "no method 'magic'"),
        ("query?id=0&metod=shape", 422, "metod: there is no such parameter"),
        ("query?id=0&region=1,2,3", 422, "region: give four whole numbers"),
        ("query?id=0&region=0,0,900,900", 422, "reaches outside the picture"),
        ("query?id=small&region=0,0,9,9", 409, "needs its original"),
        ("query?id=0&like=1&unlike=1", 422, "both like and unlike"),
        ("query?id=0" + "&like=1" * 101, 422, "at most 100"),
        ("query?id=0&min_similarity=nan", 422, "min_similarity"),
        ("query?id=0&where=" + "[" * 5000, 422, "where: give a JSON object"),
        ('query?id=0&where={"n":{"~":1}}', 422, "the range for 'n'"),
        ('query?id=0&where={"@folder":"/"}', 422, "takes none from a request"),
        ("entries?limit=501", 422, "limit"),
        ("entry?id=%ff", 400, "UTF-8"),
        ("image?id=0&size=100000", 422, "size"),
        ("explain?id=0&hit=nope", 404, "'nope'"),
        ("nothing", 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_parameters_get_a_clear_refusal(client, address, status, words):
    response = client.get(f"/api/{address}")
    assert response.status_code == status
    assert words in response.json()["detail"]


@given(
    st.sampled_from(["query?id=0&", "explain?id=0&hit=nope&", "entries?", "image?", "duplicates?"]),
    st.sampled_from(["id", "k", "method", "region", "where", "like", "start", "size", "edits", "\udcff"]),
    st.text(st.characters(exclude_categories=())) | st.integers().map(str),
)
def test_no_parameter_breaks_the_server(client, address, name, value):
    pair = quote(f"{name}={value}", safe="=", errors="surrogatepass")
    assert client.get(f"/api/{address}{pair}").status_code < 500


@pytest.mark.parametrize("address", ["query", "image", "explain?hit=0"])
@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (lambda: {"content": b""}, 422, "empty"),
        (lambda: {"content": b"not a picture at all"}, 422, "not an image"),
        (lambda: {"content": PHOTO[:300]}, 422, "truncated"),
        (lambda: {"content": bytes(100_001)}, 413, "limit of 100 kB"),
        (lambda: {"content": iter([bytes(60_000)] * 2)}, 413, "limit of 100 kB"),
        (lambda: {"files": {"image": PHOTO}}, 415, "--data-binary"),
    ],
)
def test_bad_uploads_get_a_clear_refusal(client, address, body, status, words):
    response = client.post(f"/api/{address}", **body())
    assert response.status_code == status
    assert words in response.json()["detail"]


def test_no_path_from_a_request_is_read(client, index):
    path = str(index["0"].path)
    for route in "preview", "image", "query":
        assert client.get(f"/api/{route}", params={"id": path}).status_code == 404
    assert client.post("/api/query", content=path).status_code == 422
    assert client.get("/static/..%2fapi.py").status_code == 404


def test_pictures_are_upright_jpegs_without_metadata(client):
    assert picture_in(client.get("/api/image?id=0")).size == (384, 256)
    assert picture_in(client.get("/api/image?id=0&size=96")).size == (96, 64)
    exif = Image.Exif()
    exif[0x0112] = 6
    converted = picture_in(client.post("/api/image", content=encoded(scene(0), exif=exif)))
    assert (converted.size, dict(converted.getexif())) == ((256, 384), {})


def test_only_the_picture_that_was_indexed_is_served(tmp_path):
    path = tmp_path / "a.bmp"
    scene(0).save(path)
    with cbir.Index() as index:
        index.add(path, id="a")
        client = client_of(index)
        preview = np.asarray(picture_in(client.get("/api/preview?id=a")), int)
        for change in lambda: scene(1).save(path), path.unlink:
            change()
            assert np.abs(np.asarray(picture_in(client.get("/api/image?id=a"))) - preview).mean() < 3


def test_a_cached_preview_lasts_until_its_picture_is_replaced():
    with cbir.Index() as index:
        index.add(scene(0), id="a")
        client = client_of(index)
        cached = {"If-None-Match": client.get("/api/preview?id=a").headers["etag"]}
        assert client.get("/api/preview?id=a", headers=cached).status_code == 304
        index.add(scene(1), id="a")
        assert client.get("/api/preview?id=a", headers=cached).content == index.preview("a")


def test_explanations_hold_the_librarys_drawings(client, index):
    expected = index.explain("1", id="0", method="regions")
    for response in (
        client.get("/api/explain?id=0&hit=1&method=regions"),
        client.post("/api/explain?hit=1&method=regions", content=PHOTO),
    ):
        found = response.json()
        assert (found["similarity"], found["summary"]) == (expected.similarity, expected.summary)
        [section] = found["sections"]
        assert [bar["share"] for bar in section["bars"]] == [pair.share for pair in expected.pairs]
        assert len(section["panels"]) == 4


def test_duplicates_are_sought_once_for_each_state_of_the_index(tmp_path, monkeypatch):
    scene(0).save(tmp_path / "a.jpg")
    shutil.copy(tmp_path / "a.jpg", tmp_path / "b.jpg")
    with cbir.Index() as index, client_of(index) as client:
        index.sync(tmp_path)
        searches, search = [], index.duplicates
        monkeypatch.setattr(index, "duplicates", lambda **settings: searches.append(1) or search(**settings))

        found = client.get("/api/duplicates").json()
        assert (found["total"], found["spare_bytes"]) == (1, (tmp_path / "a.jpg").stat().st_size)
        assert found["groups"][0][1]["identical"]
        assert client.get("/api/duplicates?start=1").json() == found | {"groups": []}
        assert len(searches) == 1

        index.add(scene(0).reduce(2))
        assert client.get("/api/duplicates").json()["spare_copies"] == 2


@pytest.mark.parametrize(("verb", "address"), [("query", "query?id=0"), ("duplicates", "duplicates")])
def test_slow_requests_hold_up_no_others(index, monkeypatch, verb, address):
    begun, released = threading.Event(), threading.Event()

    def slow(*_, **__):
        begun.set()
        assert released.wait(60)
        return []

    monkeypatch.setattr(index, verb, slow)
    with client_of(index) as client, ThreadPoolExecutor(50) as pool:
        waiting = [pool.submit(client.get, f"/api/{address}") for _ in range(50)]
        assert begun.wait(60)
        for other in "/", "/api/info", "/api/preview?id=0", "/api/image?id=0", "/api/duplicates/progress":
            assert client.get(other).status_code == 200
        assert not any(request.done() for request in waiting)
        released.set()
        assert {request.result().status_code for request in waiting} == {200}


def test_a_broken_index_is_the_servers_fault():
    index = cbir.Index()
    index.close()
    response = client_of(index).get("/api/info")
    assert (response.status_code, response.json()) == (503, {"detail": "the index in memory is closed"})


def test_openapi_describes_every_route_and_none_writes(client):
    spec = client.get("/openapi.json").json()
    routes = {
        (verb, path.removeprefix("/api/")): route
        for path, verbs in spec["paths"].items()
        for verb, route in verbs.items()
    }
    assert {path for verb, path in routes if verb != "get"} == {"query", "explain", "image"}
    assert {path for _, path in routes} >= {"info", "entries", "preview", "duplicates"}
    assert all(route["description"] and "4XX" in route["responses"] for route in routes.values())
    assert "k" in [parameter["name"] for parameter in routes["post", "query"]["parameters"]]
    hit = client.get("/api/query?id=0").json()["hits"][0]
    assert set(hit) == set(spec["components"]["schemas"]["Hit"]["properties"])
    assert client.delete("/api/entry?id=0").status_code == 405
