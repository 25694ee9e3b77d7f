"""What a message's mentions and images bring to the model."""

import base64
import json

import pytest

from backtrail.agent.attaching import MOST_EACH, MOST_IN_ALL
from backtrail.code.fuzzy import Catalog, LiveCatalog, match
from backtrail.code.mentions import mentions_in, written
from backtrail.models import context_window, parse_model
from backtrail.project.composing import NEW_CHAT, Draft
from backtrail.protocol.errors import BacktrailError, ModelError
from backtrail.protocol.events import ProblemsChanged
from backtrail.protocol.messages import Image, Said
from backtrail.protocol.problems import Frame, Problem
from support.chats import bodies
from support.strict_server import PROVIDERS, say, status

CART = """\
class Cart:
    @property
    def total(
        self,
    ):
        return 41

    def clear(self):
        return 42

LIMIT = 43
"""
PNG = Image("image/png", b"\x89PNG\r\n\x1a\n and the pixels")


def attached(bench, text):
    return bench.project.composing.asked(text, ())[-1]


def test_names_and_word_starts_rank_first():
    paths = ["cart/util.py", "src/scatter_art.py", "src/deep/cart.py", "src/shopping_cart.py"]
    catalog = Catalog(
        [*paths, "ui/OrderForm.tsx", "ui/roof.tsx", *(f"of{n}x/a" for n in range(99))]
    )
    assert [m.text for m in catalog.search("cart")] == [paths[n] for n in (2, 3, 0, 1)]
    assert "ui/OrderForm.tsx" in [m.text for m in catalog.search("of")]
    assert catalog.search("dp/ca")[0].text == "src/deep/cart.py"
    assert catalog.search("zz") == []
    assert match("OF", "roof/OrderForm.tsx").marks == (5, 10)
    assert match("x", "İx").marks == (1,)


def test_a_live_catalog_follows_small_and_large_changes():
    catalog = LiveCatalog(f"a{n}" for n in range(100))
    catalog.update(["a-new"], [f"a{n}" for n in range(99)])
    assert {m.text for m in catalog.search("a")} == {"a99", "a-new"}
    catalog.update([f"b{n}" for n in range(3_000)], ["a-new"])
    assert [m.text for m in catalog.search("a")] == ["a99"]
    assert catalog.search("b2999")[0].text == "b2999"


@pytest.mark.parametrize("path", ["a.py", "my file.py", 'say "hi".txt', "f(x)", "a\\b c", "é😀/b"])
def test_any_path_can_be_mentioned(path):
    assert [m.target for m in mentions_in(f"See ({written(path)}), then.")] == [path]


async def test_the_model_gets_what_is_mentioned(bench):
    bench.write("src/cart.py", CART)
    bench.write("my notes.md", "# One\n\nThe first.\n\n## Inner\n\nThe second.\n\n# Two\n\nthird\n")
    await bench.open()
    await bench.ask(say("Yes."), text='Explain @src/cart.py and @"my notes.md".')
    assert "11\tLIMIT = 43" in bench.server.heard() and "third" in bench.server.heard()
    assert bench.chat.branch[2].body.summary == "the contents of src/cart.py, my notes.md"

    method = attached(bench, "@src/cart.py#Cart.total").text
    assert "@property" in method and "41" in method and "42" not in method
    whole = attached(bench, "@src/cart.py#Cart").text
    assert "42" in whole and "43" not in whole
    section = attached(bench, '@"my notes.md#One"').text
    assert "second" in section and "third" not in section
    assert (
        "\n8\t    def clear(self):\n9\t        return 42\n<"
        in attached(bench, "@src/cart.py:8-9").text
    )
    assert "\nsrc/cart.py\n" in attached(bench, "@src/").text

    step = await bench.person_saves("src/cart.py", CART.replace("43", "44"))
    assert "+LIMIT = 44" in attached(bench, f"@step:{step.id}").text
    problem = Problem("KeyError", "pear", (Frame("src/cart.py", 6),))
    bench.project.composing.suggester.hear(ProblemsChanged((problem,), 1))
    for mention in ("@problem:src/cart.py:6", "@problems"):
        assert "pear" in attached(bench, mention).text
    for mention in ("@step:99", "@problem:a.py:1", "@src/cart.py#nope", "@src/cart.py:99"):
        assert attached(bench, mention).summary.startswith(f"nothing of {mention[1:]} (")


async def test_addresses_decorators_and_code_are_no_mentions(bench):
    for name in ("example.com", "cache", "task/a.py"):
        bench.write(name, "text")
    await bench.open()
    for text in (
        "Write to me@example.com, or @someone",
        "@cache\ndef f(): ...",
        "Use @task or @cache(1)",
        "```\n@example.com\n``` and `@example.com`",
        "@" + "x" * 5_000 + " @a\0b @/",
    ):
        assert attached(bench, text) == Said(text)


async def test_secrets_and_other_folders_stay_home(bench, tmp_path):
    (outside := tmp_path.resolve() / "diary.txt").write_text("dear diary")
    bench.write(".env", "API_KEY=sk-very-private-1\n")
    bench.write("settings.py", "KEY = 'sk-very-private-1'\n")
    bench.write("logo.bin", "\0\1")
    bench.commit_all()
    (bench.root / "innocent.txt").symlink_to(".env")
    (bench.root / "away.txt").symlink_to(outside)
    await bench.open()
    text = f"@.env @innocent.txt @settings.py @away.txt @{outside} @../diary.txt"
    notice = attached(bench, f"{text} @.git/config @logo.bin")
    for private in ("sk-very", "API_KEY", "dear diary", "[core]"):
        assert private not in notice.text
    assert "KEY = '[secret hidden]'" in notice.text
    assert notice.summary.startswith("the contents of settings.py; nothing of .env (it is a secret")

    mention = await bench.project.composing.mention_of(outside)
    await bench.reopen()
    assert "dear diary" in attached(bench, mention).text
    with pytest.raises(BacktrailError, match="secret file"):
        await bench.project.composing.mention_of(bench.root / ".env")


async def test_long_files_are_cut_and_say_so(bench):
    for n in range(5):
        bench.write(f"{n}.txt", "a line of some length\n" * 5_000)
    bench.write("wide.txt", "x" * 200_000)
    await bench.open()
    notice = attached(bench, "@0.txt @1.txt @2.txt @3.txt @4.txt")
    assert len(notice.text) < MOST_IN_ALL + 1_000
    assert "0.txt (cut at line 1," in notice.summary
    assert "4.txt (the message is at its limit)" in notice.summary
    assert MOST_EACH < len(attached(bench, "@wide.txt").text) < MOST_EACH + 1_000


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_images_reach_the_model_and_a_refusal_is_not_for_good(bench, provider):
    bench.model, server = parse_model(bench.server.model(provider)), bench.server
    pixels = base64.b64encode(PNG.data).decode()
    await bench.open()
    server.script(say("A cat."))
    bench.chat = await bench.project.requests.say(None, "", images=(PNG,))
    await bench.advance()
    assert pixels in json.dumps(server.requests[-1])
    await bench.reopen()
    assert bodies(bench.chat, Said) == [Said("Look at this image.", images=(PNG,))]

    refusal = status(500, "image input is not supported")
    await bench.ask(refusal, say("Fine."))  # an earlier image is dropped without ado
    assert "cannot see them" in server.heard() and pixels not in json.dumps(server.requests[-1])
    server.script(refusal, say("Without, then."))
    await bench.project.requests.say(bench.chat, "And this?", images=(PNG,))
    with pytest.raises(ModelError, match=r"did not take the images.*not supported"):
        await bench.advance()
    await bench.advance()
    assert bench.chat.branch[-1].body.text == "Without, then."


async def test_a_draft_with_no_chat_of_its_own_comes_back_once(bench):
    await bench.open()
    bench.project.composing._database.put("draft", "half a thought")
    assert await bench.project.composing.drafts(7) == {7: Draft("half a thought")}
    await bench.project.composing.keep_drafts({7: Draft(), NEW_CHAT: Draft("", (PNG, "long"))})
    await bench.reopen()
    assert await bench.project.composing.drafts(7) == {NEW_CHAT: Draft("", (PNG, "long"))}


def test_only_a_hosted_models_window_is_known(server):
    assert context_window(parse_model("anthropic/claude-sonnet-5-6")) >= 200_000
    assert context_window(parse_model("anthropic/unheard-of")) is None
    assert context_window(parse_model("openai-compatible/claude-sonnet-5-6")) is None
