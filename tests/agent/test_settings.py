import os

import pytest

from backtrail.protocol.errors import BacktrailError
from backtrail.settings import config


@pytest.fixture
def file():
    config.settings_file().parent.mkdir()
    return config.settings_file()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_are_read_as_any_editor_saves_them(file, encoding):
    file.write_bytes('{\r\n "budget": 2, "recent": ["café"]\r\n}\r\n'.encode(encoding))
    assert config.load() == config.Settings(budget=2, recent=("café",))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('{"budget": 1,\n}', "line 2"),
        ('{"budjet": 1}', "budjet"),
        ('{"budget": 0}', "budget"),
        ('{"limits": {"file_mb": "big"}}', "file_mb"),
    ],
)
def test_a_mistake_is_named_and_never_written_over(file, text, named):
    file.write_text(text)
    with pytest.raises(BacktrailError, match=named):
        config.update(theme="dark")
    assert file.read_text() == text


def test_an_update_keeps_other_settings_odd_names_and_a_link(file, tmp_path):
    (tmp_path / "dotfile").write_text('{"budget": 2}')
    file.symlink_to(tmp_path / "dotfile")
    recent = (os.fsdecode(b"caf\xe9"),)

    config.update(recent=recent)

    assert config.load() == config.Settings(budget=2, recent=recent) and file.is_symlink()
