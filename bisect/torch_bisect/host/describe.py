"""A machine from the flags that describe it, or else this one."""

from collections.abc import Sequence
from dataclasses import replace
from os import environ

from torch_bisect.catalog.cards import parse_card
from torch_bisect.catalog.drivers import parse_driver
from torch_bisect.catalog.rules import SYSTEMS, Machine
from torch_bisect.errors import BadInputError, MachineError, nearest
from torch_bisect.host.driver import ask_driver
from torch_bisect.host.gpus import Host, ask_nvml, visible_gpus
from torch_bisect.host.system import catalog_os, has_nvidia_card

_DESCRIBE = "Describe the machine: --gpu 'RTX 3060' --driver 535"


def describe_machine(
    gpus: Sequence[str], driver: str | None, system: str | None, every_card: bool = False
) -> Machine:
    """Naming a card means another machine, so this one's driver is not taken for it.

    `every_card` includes those of this machine that CUDA_VISIBLE_DEVICES hides.
    """
    if system is not None and system.lower() not in SYSTEMS:
        raise BadInputError(f"'{system}' is not an --os. {nearest(system, SYSTEMS)}")
    version = None if driver is None else parse_driver(driver)
    os = (system or catalog_os() or "linux").lower()
    if gpus:
        return Machine(os, tuple(map(parse_card, gpus)), version)
    if catalog_os() is None:
        raise MachineError(f"The catalog is for x86-64 Linux and Windows. {_DESCRIBE}")
    (listed, own_version), own_driver = ask_nvml(), ask_driver()
    cards = listed if every_card else visible_gpus(listed, own_driver, environ)
    own = Host(cards, own_version, own_driver).machine
    if own and any(card.capability for card in own.cards):
        changed = replace(own, driver=version, driver_cuda=None, sees_cards=False)
        return replace(changed if version else own, os=os)
    if own or has_nvidia_card():
        raise MachineError(
            f"This machine has an NVIDIA card that its driver does not name. {_DESCRIBE}. "
            "`torch-bisect doctor` may tell why."
        )
    if version:
        raise BadInputError(f"No NVIDIA GPU was found here, so --driver needs --gpu. {_DESCRIBE}")
    return Machine(os)
