import json
import stat
import zipfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from resight.cli.main import app
from resight.domain.records import Make
from resight.domain.settings import Settings
from resight.services import backups
from resight.store import galleries
from resight.store.opening import opened
from tests.calls import Gallery, connect, new_key, ok, refused
from tests.files import crops
from tests.stored import contents
from tests.traffic import Traffic

STORED = sorted(Path(__file__).parents[1].glob("stored/*.zip"))


def resight(site, *arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), env=site.settings)
    assert result.exit_code == status, (result.output, result.exception)
    return result.output


def test_a_backup_made_under_load_restores_without_what_was_erased_since(own_server, tmp_path):
    server, backup = own_server.start().wait_ready(), tmp_path / "backup.zip"
    with connect(server) as http:
        gallery, doomed, key = Gallery(http), Gallery(http), new_key(http, "search")
        for person, name in enumerate(("kept", "erased")):
            gallery.enrol(crops(person), id=name, identity=name)
        with Traffic(busy := Gallery(http), clients=2):
            assert "3 galleries" in resight(server, "backup", backup)
        assert stat.S_IMODE(backup.stat().st_mode) == 0o600
        assert "already exists" in resight(server, "backup", backup, status=1)
        assert "another server" in resight(server, "restore", backup, status=1)
        gallery.enrol(crops(2), id="newer")
        for path in (f"{gallery.path}/identities/erased", doomed.path, f"/v1/keys/{key['id']}"):
            ok(http.delete(path))
        server.kill()

        assert "--replace" in resight(server, "restore", backup, status=1)
        assert "markers: 1 galleries" in resight(server, "restore", backup, "--replace")
        server.start().wait_ready()
        assert list(gallery.search(crops(1))) == ["kept"]
        assert len(busy.search(crops(1), k=1000)) == busy.get()["tracklets"] == len(busy.ids())
        refused(gallery.upload("/tracklets", crops(1), id="erased"), 409, "tracklet_erased")
        refused(doomed.call("GET"), 404, "gallery_not_found")
        with connect(server, key["key"]) as holder:
            refused(holder.get("/v1/galleries"), 401, "unauthorized")
        done = [one["operation"] for one in ok(http.get("/v1/audit?limit=1000"))["items"]]
        assert [done.count(one) for one in ("backup", "erase_identity", "restore")] == [1, 1, 1]


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.stem)
def test_a_stored_data_folder_opens_whole_and_moves_to_postgres(
    request, stored, own_server, tmp_path
):
    expected = json.loads(stored.with_suffix(".json").read_text())
    zipfile.ZipFile(stored).extractall(tmp_path / "data")
    with connect(own_server.start().wait_ready(), expected["key"]) as http:
        assert contents(http) == expected["contents"]
    resight(own_server, "backup", tmp_path / "backup.zip")

    cluster = request.getfixturevalue("distributed")
    resight(cluster, "restore", tmp_path / "backup.zip", "--replace")
    with connect(cluster, expected["key"]) as http:
        assert contents(http) | {"jobs": None} == expected["contents"] | {"jobs": None}


def test_a_later_backup_erases_on_a_standby_what_its_origin_has(tmp_path):
    origin, standby = (Settings(data_dir=tmp_path / name) for name in ("origin", "standby"))
    for number in range(2):
        with opened(origin) as database, database.writing() as connection:
            if number:
                galleries.erase(connection, galleries.named(connection, "g"))
            else:
                galleries.create(connection, "g", Make(descriptor="external", dimensions=1))
        backups.back_up(origin, tmp_path / f"{number}.zip")
        backups.restore(standby, tmp_path / f"{number}.zip", replace=False)
        with opened(standby) as database, database.reading() as connection:
            assert len(galleries.page(connection)) == 1 - number
