"""A server's list of models, which has the same outline in all three APIs."""

import re

from msgspec import Struct

_NOT_FOR_CHAT = re.compile(
    r"embed|rerank|whisper|transcribe|moderation|realtime|dall-e|minilm"
    r"|\b(tts|bge|audio|image|sora|davinci|babbage)\b",
    re.I,
)


class _Entry(Struct):
    id: str
    lifecycle: str | None = None


class Listing(Struct):
    data: list[_Entry] | None  # Ollama sends null when it has no models

    def chat_models(self) -> list[str]:
        """Listings do not say what a model is for, so this goes by its name."""
        usable = (entry.id for entry in self.data or () if entry.lifecycle != "retired")
        return [name for name in usable if not _NOT_FOR_CHAT.search(name)]
