import pytest

from backtrail.project import sample
from backtrail.protocol.messages import Approval, Fork, Reply
from backtrail.protocol.plans import Choose, Undo
from support.chats import bodies
from support.harness import Bench


@pytest.fixture
async def shop(server):
    shop = Bench(sample.create(), server)
    shop.model = sample.MODEL
    await shop.open()
    yield shop
    await shop.close()
    assert not server.requests


async def play(shop, option, approved):
    """The model's last words."""
    waiting = await shop.ask(text=sample.TASK, approve=False)
    while isinstance(waiting, Approval | Fork):
        if isinstance(waiting, Fork):
            await shop.do(Choose(shop.chat.id, option))
        else:
            await shop.project.approve(shop.chat, approved)
        waiting = await shop.advance(approve=False)
    return bodies(shop.chat, Reply)[-1].text


@pytest.mark.parametrize(("option", "code"), [(1, "DISCOUNTS.get"), (2, "raise ValueError")])
async def test_either_option_makes_the_real_tests_pass(shop, option, code):
    assert "All four tests pass" in await play(shop, option, approved=True)

    await shop.do(Undo(((await shop.steps())[0].id,)))
    assert code in shop.read("shop/cart.py") and "* count" not in shop.read("shop/cart.py")


async def test_with_commands_declined_it_claims_no_test_result(shop):
    assert "have not run the tests" in await play(shop, 1, approved=False)
    assert await shop.steps(author="command", commands=True) == []


async def test_the_recording_ends_where_the_project_departs_from_it(shop):
    shop.write("shop/cart.py", "mine = 1\n")

    assert "The recording ends here" in await play(shop, 1, approved=True)
    assert "class Cart" in (sample.create() / "shop/cart.py").read_text()
