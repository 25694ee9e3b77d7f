import pytest

from support.cli import Shell


@pytest.fixture
def shell(tmp_path, server):
    shell = Shell(tmp_path.resolve() / "shop", server)
    shell.write("a.txt", "".join(f"line {number}\n" for number in range(30)))
    yield shell
    shell.close()
