"""Tokens and passwords in text."""

import re
from collections.abc import Mapping

MASK = "[masked]"

_WORD = r"(?:token|secret|passw(?:or)?d|api[_-]?key|access[_-]?key|private[_-]?key|credentials?)"
_SECRET_NAME = re.compile(rf"(?i)(^|_)({_WORD}|key|pass|auth)(_|$)")
# A tokenizer's pad_token is no secret, and a repro must stay whole.
_OF_A_TOKENIZER = re.compile(r"(?i)(bos|cls|eos|mask|next|pad|sep|start|stop|end|unk|per)[_-]token")
_KNOWN = re.compile(
    r"\b(?:hf_[A-Za-z0-9]{20,}|gh[opsur]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}"
    r"|sk-[\w-]{20,}|xox[abeprs]-[\w-]{10,}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|pypi-[\w-]{40,}"
    r"|nvapi-[\w-]{20,}|wandb_v1_\w{20,}|eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]*)"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"
)
# In each, the last group is the secret.
_IN_PLACE = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(://)((?!git@)[^/\s'\"]{1,500})(?=@)",
        r"(\b(?:bearer|authorization['\"]?: *['\"]?(?:basic|token)) +)([\w.~+/=-]{8,})",
        r"([?&](?:[\w-]{0,30}(?:signature|token|credential|key)|sig)=)([^&\s'\"]+)",
        rf"((?<![\w-])[\w-]{{0,40}}{_WORD}['\"]?\]? *[=:,] *[bf]?['\"])([^'\"\n]{{4,}})(?=['\"])",
        r"(\blogin\(\s*(?:key *= *)?['\"])([^'\"\n]{8,})(?=['\"])",
        rf"((?<![\w-])--[\w-]{{0,40}}{_WORD}[= ]+'?)([^\s'\"-][^\s'\"]*)",
        r"((?<![\w-])(?-i:[A-Z_]{0,40}(?:TOKEN|SECRET|PASSWORD|_KEY))=)"
        r"(?-i:(?![a-z_]+[.(\[]))([\w.~+/=@!#%-]{6,})",
        # Unquoted, it is told from a variable's name by its digits.
        rf"((?<![\w-])[\w-]{{0,40}}{_WORD} *[=:] *)((?=[a-z_-]*\d)[\w+/=@!#%-]{{6,}})(?![\w.(\[])",
    )
)


def is_secret(name: str, value: str) -> bool:
    """Of a variable."""
    return bool(_SECRET_NAME.search(name)) or without_secrets(value) != value


def secret_values(variables: Mapping[str, str]) -> list[str]:
    """Not a path, nor one so short that it would turn up by chance."""
    named = [value for name, value in variables.items() if _SECRET_NAME.search(name)]
    named += re.findall(r"://([^/\s]+)@", " ".join(variables.values()))  # A proxy's, or an index's.
    return [value for value in named if len(value) >= 8 and not value.startswith("/")]


def without_secrets(text: str) -> str:
    def masked(found: re.Match[str]) -> str:
        return found[0] if _OF_A_TOKENIZER.search(found[1]) else found[1] + MASK

    text = _KNOWN.sub(MASK, text)
    for pattern in _IN_PLACE:
        text = pattern.sub(masked, text)
    return text
