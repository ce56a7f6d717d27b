"""Forgets old snapshots, which are the development versions. A release is never pruned."""

from collections.abc import Iterable
from dataclasses import replace

from llama_build.index.record import Offer, Record
from llama_build.index.wheels import is_ours


def pruned(record: Record, keep: int) -> Record:
    """With the newest `keep` snapshots, and without the dependencies that only the others pin."""
    ours = [wheel for wheel in record.wheels.values() if is_ours(record.prefix, wheel.name)]
    version = {wheel.filename: wheel.public for wheel in ours}
    snapshots = sorted({v for v in version.values() if v.is_devrelease}, reverse=True)
    # A snapshot whose core has yet to come must not push out one that can be installed.
    whole = {version[core.filename] for core in record.named(record.prefix)}
    kept = [v for v in snapshots if v in whole][:keep]
    old = {v for v in snapshots if not keep or (len(kept) == keep and v < kept[-1])}
    offers = tuple(offer for offer in record.offers if version[offer.core] not in old)
    gone = {name for name in version if version[name] in old}
    gone |= _pinned(record.offers) - version.keys()
    gone -= _pinned(offers)
    return replace(
        record,
        wheels={name: wheel for name, wheel in record.wheels.items() if name not in gone},
        offers=offers,
        pruned=record.pruned | {name: record.wheels[name].sha256 for name in gone},
    )


def _pinned(offers: Iterable[Offer]) -> set[str]:
    return {name for o in offers for names in ([o.native], *o.pins.values()) for name in names}
