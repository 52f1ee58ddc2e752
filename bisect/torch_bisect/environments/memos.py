"""Answers that are slow to get, kept in the store. One that is lost or damaged is got again."""

import hashlib
import json
import math
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Memos:
    folder: Path

    def recall(self, question: object, seconds: float = math.inf) -> Any:
        """None if there is no answer as young as that."""
        with suppress(OSError, ValueError):
            path = self._path(question)
            check, _, answer = path.read_text().partition("\n")
            if check == _digest(answer) and time.time() - path.stat().st_mtime < seconds:
                return json.loads(answer)
        return None

    def keep(self, question: object, answer: object) -> None:
        text, partial = json.dumps(answer, default=str), self.folder / uuid.uuid4().hex
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            partial.write_text(f"{_digest(text)}\n{text}")
            partial.replace(self._path(question))
        except OSError:
            with suppress(OSError):
                partial.unlink()

    def forget(self, question: object) -> None:
        self._path(question).unlink(missing_ok=True)

    def _path(self, question: object) -> Path:
        return self.folder / _digest(ascii(question))[:24]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
