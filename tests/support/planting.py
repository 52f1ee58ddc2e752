"""Failures that are planted on a card or a driver, through the stand-in NVML."""

# For the top of a planted repro: what it would find out from the card that it runs on.
WHERE = """
import ctypes
nvml, text = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.create_string_buffer(96)
nvml.nvmlSystemGetDriverVersion(text, 96)
driver = text.value.decode()
cards = [int(word) for word in os.environ["CUDA_VISIBLE_DEVICES"].split(",")]
nvml.nvmlDeviceGetName(ctypes.c_void_p(cards[0] + 1), text, 96)
model, card = text.value.decode(), cards[0]
"""


def failing_if(condition):
    return (
        f"{WHERE}if {condition}: raise RuntimeError('cuDNN error: CUDNN_STATUS_EXECUTION_FAILED')"
    )


def states(report):
    return {one["slot"]: one["state"] for one in report["follows"]["slots"]}
