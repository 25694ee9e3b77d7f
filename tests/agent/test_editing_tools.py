import pytest

from backtrail.protocol.plans import Undo
from support.chats import outcome, outcomes, read, results, write
from support.harness import edit, run
from support.strict_server import say

CART = "def total():\n    return 1\n\n\ndef tax():\n    return 2\n"
RENAMED = CART.replace("total", "grand_total")


@pytest.fixture(autouse=True)
async def cart(bench):
    bench.write("cart.py", CART)
    await bench.open()


async def test_an_edit_is_a_step_that_keeps_the_mode_and_line_ends(bench):
    bench.write("run.sh", b"echo a\r\necho b\r\n")
    (bench.root / "run.sh").chmod(0o755)

    step = await bench.model_does(edit("run.sh", "echo a\n", "echo a\necho c\n"))

    assert (step.author, step.paths) == ("model", ["run.sh"])
    assert bench.read("run.sh") == "echo a\r\necho c\r\necho b\r\n"
    assert (bench.root / "run.sh").stat().st_mode & 0o777 == 0o755


async def test_new_files_get_their_folders_and_undo_removes_both(bench):
    await outcomes(bench, edit("a/b/new.py", "", "x = 1\n"), write("c/__init__.py", ""))
    assert (bench.read("a/b/new.py"), bench.read("c/__init__.py")) == ("x = 1\n", "")

    await bench.do(Undo())
    await bench.do(Undo())

    assert not bench.exists("a") and not bench.exists("c")


async def test_a_refused_edit_says_why_and_changes_nothing(bench):
    bench.write("image.png", b"\x89PNG\0")
    bench.write("locked.txt", "a\n")
    (bench.root / "locked.txt").chmod(0o444)
    bench.write("wide.js", "x" * 5_000)
    clipped = (await outcome(bench, read("wide.js"))).text.removeprefix("1\t")
    refusals = {
        edit("cart.py", "    return", "    yield"): "cart.py: ",
        edit("cart.py", "nowhere to be found", "x"): "cart.py: ",
        edit("cart.py", "", "x"): "already has content",
        edit("card.py", "a", "b"): "Did you mean cart.py?",
        edit("image.png", "PNG", "GIF"): "binary",
        write("image.png", "text"): "binary",
        write("cart.py/inner.py", "x"): "not a folder",
        write("x" * 300, "x"): "too long",
        write("locked.txt", "b\n"): "read-only",
        write("wide.js", clipped): "shortened",
        write("cart.py", "def total():\n    return 3\n# ... rest unchanged ...\n"): "cart.py: ",
    }

    found = await outcomes(bench, *refusals)

    for result, words in zip(found, refusals.values(), strict=True):
        assert result.failed and words in result.text
    assert await bench.steps(author="model") == []


async def test_writing_what_is_there_makes_no_step(bench):
    result = await outcome(bench, write("cart.py", CART))
    assert not result.failed and await bench.steps() == []


def after_saving(bench, path, content, *calls):
    """A reply that the person's save just precedes."""

    def reply(_request):
        bench.write(path, content)
        return say(*calls)

    return reply


@pytest.mark.parametrize("look", [read("cart.py"), read("cart.py", lines=2), run("cat cart.py")])
async def test_a_whole_write_merges_with_the_persons_save(bench, look):
    stale = write("cart.py", CART.replace("2", "20"))

    await bench.ask(say(look), after_saving(bench, "cart.py", RENAMED, stale), say("Done."))

    assert bench.read("cart.py") == RENAMED.replace("2", "20")
    assert [step.author for step in await bench.steps()] == ["human", "model"]
    assert "merged" in results(bench.chat)[-1].text and "+def grand_total" in bench.server.heard()


@pytest.mark.parametrize("alongside", [[], [read("cart.py")]], ids=["alone", "with an unseen read"])
async def test_a_whole_write_over_the_persons_save_is_refused_until_read(bench, alongside):
    stale = write("cart.py", CART.replace("total", "sum_up"))

    await bench.ask(
        say(read("cart.py")),
        after_saving(bench, "cart.py", RENAMED, *alongside, stale),
        say("Done."),
    )
    assert bench.read("cart.py") == RENAMED
    assert "Read the file again" in results(bench.chat)[-1].text

    await bench.model_does(read("cart.py"), write("cart.py", "informed\n"))
    assert bench.read("cart.py") == "informed\n"


async def test_a_file_that_the_person_just_made_is_not_written_over(bench):
    await bench.ask(after_saving(bench, "new.py", "mine\n", write("new.py", "theirs\n")), say("."))
    assert bench.read("new.py") == "mine\n" and results(bench.chat)[0].failed


async def test_the_models_own_writes_build_on_each_other(bench):
    found = await outcomes(
        bench, write("a", "1\n"), write("a", "2\n"), edit("a", "2", "3"), write("a", "4\n")
    )
    assert bench.read("a") == "4\n" and not any(result.failed for result in found)


async def test_what_changed_before_the_chat_is_simply_its_start(bench):
    await bench.close()
    bench.write("cart.py", RENAMED)
    await bench.open(wait=False)

    await bench.model_does(write("cart.py", "anew\n"))

    assert bench.read("cart.py") == "anew\n"
    assert "not by you" not in bench.server.heard()
    await bench.do(Undo())
    assert bench.read("cart.py") == RENAMED
