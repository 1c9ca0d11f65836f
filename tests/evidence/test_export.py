import stat
import zipfile

import pytest

from interlock.errors import InputError
from interlock.evidence.export import export
from interlock.evidence.verify import verify


@pytest.fixture
def packed(run, tmp_path):
    (run / "private notes.txt").write_text("not signed, so not exported")
    assert export(run, tmp_path / "run.zip").result == "pass"
    return tmp_path / "run.zip"


def test_a_zip_verifies_as_its_folder_does_and_unpacks_to_a_sound_run(packed, run, tmp_path):
    assert verify(packed).messages == verify(run).messages
    with zipfile.ZipFile(packed) as archive:
        archive.extractall(tmp_path / "unpacked")
    report = verify(tmp_path / "unpacked")
    assert (report.result, report.unsigned) == ("pass", ())


def test_a_run_zipped_by_other_tools_verifies(run, tmp_path):
    zipfile.main(["-c", str(tmp_path / "own.zip"), str(run)])
    assert verify(tmp_path / "own.zip").result == "pass"


def test_export_writes_over_nothing(packed, run):
    before = packed.read_bytes()
    with pytest.raises(InputError, match="exists"):
        export(run, packed)
    assert packed.read_bytes() == before


def test_a_damaged_run_stays_damaged(run, tmp_path):
    (run / "record/extra.mcap").write_bytes(b"planted")
    assert export(run, tmp_path / "run.zip").integrity.result == "fail"


def test_a_changed_byte_in_any_member_fails(packed):
    sound = packed.read_bytes()
    with zipfile.ZipFile(packed) as archive:
        members = archive.infolist()
    for member in members:
        data = bytearray(sound)
        data[member.header_offset + 30 + len(member.filename) + member.file_size // 2] ^= 1
        packed.write_bytes(data)
        assert verify(packed).integrity.result == "fail", member.filename


def link():
    member = zipfile.ZipInfo("result.json")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("member", "words"),
    [
        ("../outside", "plain relative path"),
        ("/absolute", "plain relative path"),
        ("record\\seals", "plain relative path"),
        ("record/./seals", "plain relative path"),
        ("record/seals", "twice"),
        ("other/record/seals", "holds 2 runs"),
        (link(), "not a regular file"),
    ],
)
def test_an_unsafe_zip_is_refused(packed, member, words):
    with zipfile.ZipFile(packed, "a") as archive:
        archive.writestr(member, "x")
    with pytest.raises(InputError, match=words):
        verify(packed)


def test_a_zip_that_inflates_hugely_is_refused(packed):
    with zipfile.ZipFile(packed, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(110 << 20))
    with pytest.raises(InputError, match="unpacks to over"):
        verify(packed)


def test_what_is_not_a_run_is_named(packed, tmp_path):
    packed.write_bytes(packed.read_bytes()[:-100])
    for path, words in ((packed, "readable ZIP"), (tmp_path, "no record/"), ("none", "no such")):
        with pytest.raises(InputError, match=words):
            verify(path)
