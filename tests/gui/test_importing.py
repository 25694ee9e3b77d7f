import subprocess
import sys

SCRIPT = """
import sys, threading
from pathlib import Path
from backtrail.gui.app import run_with_qt
from support.desktop import open_settings
from support.window import Person

class Watch:
    def find_spec(self, name, *_):
        if name.startswith(("backtrail.gui", "PySide6")):
            print(threading.current_thread() is threading.main_thread())

async def use():
    await (person := Person()).launch()
    sys.meta_path.insert(0, Watch())
    await open_settings(person)
    await person.opens(Path(sys.argv[1]))
    await person.quit()

run_with_qt(use)
"""


def test_no_qt_class_is_defined_on_a_worker_thread(shop, request):
    command = [sys.executable, "-c", SCRIPT, shop.root]
    ran = subprocess.run(command, cwd=request.path.parents[1], capture_output=True, text=True)
    assert set(ran.stdout.split()) == {"True"} and ran.returncode == 0, ran.stderr
