"""Print a reading of the cards, wait for standard input to close, and print another.

This is run and never imported: once a card is lost, NVML can hang the process that asks it.
"""

import json
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pynvml

_INTERVAL = 0.1
_GONE = (
    pynvml.NVML_ERROR_GPU_IS_LOST,
    pynvml.NVML_ERROR_RESET_REQUIRED,
    pynvml.NVML_ERROR_INSUFFICIENT_POWER,
    pynvml.NVML_ERROR_IRQ_ISSUE,
)
_SENSORS: dict[str, Callable[[Any], Any]] = {
    "used": lambda card: pynvml.nvmlDeviceGetMemoryInfo(card).used,
    "temperature": lambda card: pynvml.nvmlDeviceGetTemperature(card, pynvml.NVML_TEMPERATURE_GPU),
    "total": lambda card: pynvml.nvmlDeviceGetMemoryInfo(card).total,
    "name": pynvml.nvmlDeviceGetName,
    "uuid": pynvml.nvmlDeviceGetUUID,
    "bus": lambda card: "{0.domain:04x}:{0.bus:02x}:{0.device:02x}".format(
        pynvml.nvmlDeviceGetPciInfo(card)
    ),
    "slows_at": lambda card: pynvml.nvmlDeviceGetTemperatureThreshold(
        card, pynvml.NVML_TEMPERATURE_THRESHOLD_SLOWDOWN
    ),
    "ecc_errors": lambda card: pynvml.nvmlDeviceGetTotalEccErrors(
        card, pynvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED, pynvml.NVML_VOLATILE_ECC
    ),
}
_PEAKS = ("used", "temperature")


def _card(index: int, sensors: tuple[str, ...]) -> dict[str, Any]:
    try:
        handle = pynvml.nvmlDeviceGetHandleByIndex(index)
    except pynvml.NVMLError as error:
        # A scheduler hides other jobs' cards by denying access to them.
        return {} if error.value == pynvml.NVML_ERROR_NO_PERMISSION else {"error": str(error)}
    found = {}
    for name in sensors:
        try:
            found[name] = _SENSORS[name](handle)
        except pynvml.NVMLError as error:
            if error.value in _GONE:  # Any other error is a sensor that this card lacks.
                found["error"] = str(error)
    return found


def _xids() -> list[str]:
    with suppress(OSError, subprocess.SubprocessError):
        log = subprocess.run(["dmesg"], capture_output=True, timeout=10).stdout
        return [x for x in log.decode(errors="replace").splitlines() if "NVRM: Xid" in x][-200:]
    return []


def _reading() -> dict[str, Any]:
    try:
        pynvml.nvmlInit()
        cards = [_card(index, tuple(_SENSORS)) for index in range(pynvml.nvmlDeviceGetCount())]
    except pynvml.NVMLError as error:
        return {"cards": [], "error": str(error), "xids": _xids()}
    return {"cards": cards, "xids": _xids()}


def main() -> None:
    first = _reading()
    print(json.dumps(first), flush=True)
    waiting = threading.Thread(target=sys.stdin.read)
    waiting.start()
    peaks: list[dict[str, int]] = [{} for _ in first["cards"]]
    while waiting.is_alive():
        for index, peak in enumerate(peaks):
            card = _card(index, _PEAKS)
            for name in card.keys() & _PEAKS:
                peak[f"peak_{name}"] = max(card[name], peak.get(f"peak_{name}", 0))
        waiting.join(_INTERVAL)
    with suppress(pynvml.NVMLError):
        pynvml.nvmlShutdown()  # So that the cards are counted again.
    last = _reading()
    last["cards"] = [card | peak for card, peak in zip(last["cards"], peaks, strict=False)]
    print(json.dumps(last), flush=True)


if __name__ == "__main__":
    main()
