import os
import shutil

import pytest

from support.chats import offer, outcome, outcomes, read, write
from support.harness import edit
from support.strict_server import call


def search(pattern, **more):
    return call("search", pattern=pattern, **more)


def listing(**more):
    return call("list_files", **more)


async def texts(bench, *calls):
    return [result.text for result in await outcomes(bench, *calls)]


async def test_files_are_read_as_numbered_lines_whatever_their_encoding(bench):
    saved = {
        "lf": "café\nb\n".encode(),
        "crlf": "café\r\nb".encode(),
        "cr": "café\rb\r".encode(),
        "marked": "café\nb\n".encode("utf-8-sig"),
        "wide": "café\r\nb\r\n".encode("utf-16"),
        "latin": "café\nb\n".encode("latin-1"),
    }
    for name, data in saved.items():
        bench.write(name, data)
    await bench.open()

    assert set(await texts(bench, *map(read, saved))) == {"1\tcafé\n2\tb"}


async def test_reading_is_bounded_and_says_what_it_left_out(bench):
    bench.write("long.txt", "".join(f"line {n}\n" for n in range(1, 50_001)))
    bench.write("wide.js", "x" * 3_000_000)
    bench.write("image.png", b"\x89PNG\0\0")
    bench.write("empty", "")
    await bench.open()

    long, part, past, wide, image, empty = await texts(
        bench,
        read("long.txt"),
        read("long.txt", start="49999", lines=None),
        read("long.txt", start=60_000),
        *map(read, ["wide.js", "image.png", "empty"]),
    )

    assert long.endswith("line 2000\n(Lines 1 to 2000. The file has 50,000 lines.)")
    assert part.startswith("49999\tline 49999\n50000\t") and "no line 60000" in past
    assert len(wide) < 3_000 and "2,998,000 more characters" in wide
    assert "binary file of 6 bytes" in image and "empty" in empty


async def test_what_is_no_file_is_explained(bench):
    bench.write("src/cart.py", "")
    os.mkfifo(bench.root / "pipe")
    (bench.root / "loop").symlink_to("loop")
    await bench.open()
    explained = {
        "src/carts.py": "Did you mean src/cart.py?",
        "src": "is a folder",
        "": "is a folder",
        "src/cart.py/inner": "does not exist",
        "pipe": "not an ordinary file",
        "loop": "leads nowhere",
        "a\0b": "not a valid path",
        "x" * 5_000: "does not exist",
    }

    for result, words in zip(
        await outcomes(bench, *map(read, explained)), explained.values(), strict=True
    ):
        assert result.failed and words in result.text


@pytest.mark.parametrize(
    "name", ["with space.txt", "-rf", "naïve 日本.txt", "new\nline", os.fsdecode(b"caf\xe9.txt")]
)
async def test_an_odd_name_works_as_it_was_listed(bench, name):
    bench.write(name, "before\n")
    await bench.open()

    (listed,) = await texts(bench, listing())
    found, shown, _ = await texts(
        bench, search("before"), read(listed), edit(listed, "before", "after")
    )

    assert (found, shown) == (f"{listed}:1:before", "1\tbefore")
    assert bench.read(name) == "after\n"


async def test_no_tool_leaves_the_project_or_enters_git(bench, tmp_path, monkeypatch):
    outside = tmp_path / "shop-next-door"
    outside.mkdir()
    (outside / "private.txt").write_text("not for models\n")
    monkeypatch.setenv("HOME", str(outside))
    bench.write("a.txt", "a\n")
    bench.commit_all()
    (bench.root / "door").symlink_to(outside)
    (bench.root / "window").symlink_to(outside / "private.txt")
    (bench.root / "dangling").symlink_to(outside / "new.txt")
    (bench.root / "back").symlink_to(".git")
    await bench.open()
    config = bench.read(".git/config")
    paths = ["../shop-next-door/private.txt", str(outside / "private.txt"), "~/private.txt"]
    paths += ["door/private.txt", "door/new.txt", "window", "dangling", "a.txt/../../x"]
    paths += [".git/config", ".GIT/config", "back/config", ".git/hooks/pre-commit", "sub/.git/x"]

    for path in paths:
        refused = await outcomes(
            bench,
            read(path),
            write(path, "x"),
            edit(path, "", "x"),
            search("o", path=path),
            listing(path=path),
            offer(("In", ("b.txt", "", "b")), ("Out", (path, "", "x"))),
        )
        assert all("outside the project" in r.text or "off limits" in r.text for r in refused)

    assert await texts(bench, search("not for models|repositoryformat")) == ["No line matches."]
    assert [file.read_text() for file in outside.iterdir()] == ["not for models\n"]
    assert bench.read(".git/config") == config and await bench.steps() == []


async def test_a_path_inside_the_project_may_be_absolute_or_a_link(bench):
    bench.write("real.txt", "a\n")
    (bench.root / "alias.txt").symlink_to("real.txt")
    await bench.open()

    await outcomes(bench, edit("alias.txt", "a", "b"), edit(str(bench.root / "real.txt"), "b", "c"))

    assert bench.read("real.txt") == "c\n" and (bench.root / "alias.txt").is_symlink()


async def test_malformed_calls_are_results_that_say_what_to_send(bench):
    await bench.open()
    raw = ["{", "[]", "null", "", '{"path": 3}', '{"path": "\\ud800"}', "[" * 5_000]
    malformed = [call("read_file", raw=text) for text in raw]
    malformed += [read("a", lines=0), call("edit_file", path="a", old=""), write("a", None)]
    malformed += [call("run_command", command=" "), call("run_command", command=["ls"])]
    malformed += [offer(("Only one",)), call("offer_options", question="?", options=[1, 2])]

    *refused, unknown = await outcomes(bench, *malformed, call("delete_file", path="a"))

    assert all(r.failed and "Send a JSON object with" in r.text for r in refused)
    assert unknown.failed and "read_file" in unknown.text


async def test_listing_skips_ignored_files_and_sums_up_large_folders(bench):
    bench.write(".gitignore", "*.log\n")
    for path in ("debug.log", "node_modules/x/index.js", "src/a.py", "src/ui/b.ts"):
        bench.write(path, "")
    for number in range(250):
        bench.write(f"data/{number}.csv", "")
    await bench.open()

    everything, globbed, inner, ignored, crowded = await texts(
        bench,
        listing(),
        listing(glob="./src/**/*.{py,ts}"),
        listing(path="src", glob="ui/*"),
        listing(path="node_modules"),
        listing(path="data"),
    )

    assert everything == ".gitignore\ndata/ (250 files)\nsrc/ (2 files)"
    assert (globbed, inner) == ("src/a.py\nsrc/ui/b.ts", "src/ui/b.ts")
    assert ignored == "node_modules/x/index.js"
    assert crowded.endswith("(There are more. Narrow it.)")


@pytest.fixture(params=["ripgrep", "python"])
def engine(request, monkeypatch):
    if request.param == "python":
        which = shutil.which
        monkeypatch.setattr(shutil, "which", lambda name: None if name == "rg" else which(name))
    elif not shutil.which("rg"):
        pytest.skip("ripgrep is not installed")


async def test_search_answers_the_same_with_and_without_ripgrep(bench, engine):
    bench.write("kept.log", "needle\n")
    bench.commit_all()
    files = {
        ".gitignore": "*.log\n",
        ".ignore": "src/\n",
        "src/a.py": "hay\nneedle = 1\nend\n\nstart",
        "dos.txt": "hay\r\nneedle\r\n",
        "wide.txt": "needle\n".encode("utf-16"),
        "latin.txt": "café\n".encode("latin-1"),
        "old.txt": "hay\rmac\r",
        "loose.log": "needle\n",
        "node_modules/x/a.js": "needle\n",
        "env/pyvenv.cfg": "needle\n",
        "binary": b"needle\0",
        ".env": "A=needle-less\n",
    }
    for path, content in files.items():
        bench.write(path, content)
    await bench.open()
    in_source = "src/a.py:2:needle = 1"
    alone = "dos.txt:2:needle\nkept.log:1:needle\nwide.txt:1:needle"
    expected = {
        search("needle"): f"{alone}\n{in_source}",
        search("^needle$"): alone,
        search("(?i)NEEDLE", glob="*.py"): in_source,
        search("needle(?= =)"): in_source,
        search("needle", path="src/a.py"): in_source,
        search("needle", path="node_modules"): "node_modules/x/a.js:1:needle",
        search("needle", path="loose.log"): "loose.log:1:needle",
        search("^caf.$"): "latin.txt:1:café",
        search("^mac$"): "old.txt:2:mac",
        search("café"): "latin.txt:1:café",
        search("^$", path="src"): "src/a.py:4:",
        search("^$", path="dos.txt"): "No line matches.",
        search(r"end\s+start"): "No line matches.",
        search("--files"): "No line matches.",
        search("\0"): "No line matches.",
    }

    assert await texts(bench, *expected) == list(expected.values())
    assert "not valid" in (await outcome(bench, search("total("))).text


async def test_search_shows_the_first_hundred_matches(bench, engine):
    for number in range(100, 250):
        bench.write(f"{number}.txt", f"hit {'x' * 1_000}\n")
    await bench.open()

    *lines, more = (await outcome(bench, search("hit"))).text.split("\n")

    assert [line[:3] for line in lines] == [str(number) for number in range(100, 200)]
    assert max(map(len, lines)) < 400 and "There are more" in more
