"""A system keyring that lives in memory.

Use it as a fixture: `from support.keyrings import memory_keyring  # noqa: F401`.
"""

import threading

import keyring
import keyring.backend
import pytest

from backtrail.models import keys


class MemoryKeyring(keyring.backend.KeyringBackend):
    priority = 1

    def __init__(self):
        super().__init__()
        self.passwords = {}  # by service and account
        self.threads = set()  # that have used it

    def get_password(self, service, username):
        self.threads.add(threading.current_thread())
        return self.passwords.get((service, username))

    def set_password(self, service, username, password):
        self.threads.add(threading.current_thread())
        self.passwords[service, username] = password


def forget_entered_keys():
    """As a restart would: only the keyring and the environment still have keys."""
    keys._entered.clear()


@pytest.fixture
def memory_keyring():
    before = keyring.get_keyring()
    backend = MemoryKeyring()
    keyring.set_keyring(backend)
    yield backend
    keyring.set_keyring(before)
    forget_entered_keys()
