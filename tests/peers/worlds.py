"""Drives the gateway with OnlyWorlds' own client, and fails on the first wrong answer.

    worlds.py STEP BASE_URL FOLDER    with OWNER_KEY, OWNER_PIN, SEAT_KEY and SEAT_PIN set

The seat is a contributor whose writes are held.
"""

import json
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onlyworlds as ow

Body = dict[str, Any]


def connect(who: str, base_url: str) -> ow.Client:
    assert base_url.startswith("http://127.0.0.1:")
    key, pin = os.environ[f"{who}_KEY"], os.environ[f"{who}_PIN"]
    return ow.Client(key, pin, base_url=base_url, retry=ow.RetryPolicy(attempts=1))


def same(got: object, expected: object) -> None:
    assert got == expected, f"{got!r} is not {expected!r}"


def refusal[E: Exception](kind: type[E], call: Callable[[], object]) -> E:
    try:
        answer = call()
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}, but {answer!r}")


def world(owner: ow.Client, seat: ow.Client) -> None:
    assert isinstance(owner.health(), dict)
    same([owner.me()["role"], seat.me()["role"]], ["owner", "contributor"])
    same(owner.get_world()["id"], owner.me()["world"]["id"])
    changed = owner.patch_world({"time_range_current": 12}, source={"world": "old"})
    same([changed["time_range_current"], changed["origin"]["source"]], [12, {"world": "old"}])
    assert refusal(ow.ApiError, lambda: seat.patch_world({"name": "Mine"})).is_owner_only
    same([row["kind"] for row in owner.call("GET", "members")["data"]], ["owner", "agent"])


def elements(owner: ow.Client, seat: ow.Client) -> None:
    bay = owner.create("location", {"name": "Ærø"}, idempotency_key="bay")
    same(owner.create("location", {"name": "Ærø"}, idempotency_key="bay"), bay)
    same([bay["changed_via"], bay["changed_client"]], ["api", "python"])
    assert refusal(ow.ApiError, lambda: owner.create("location", bay)).is_id_conflict
    isa = owner.upsert("character", str(ow.uuid7()), {"name": "Isa", "height": 170})["id"]
    moved = owner.patch("character", isa, {"location": bay["id"], "x_big": 2**80})
    same([moved["height"], moved["x_big"]], [170, 2**80])
    same(owner.upsert("character", isa, {**moved, "height": 171})["height"], 171)
    seq = moved["change_seq"]
    stale = refusal(ow.PreconditionFailed, lambda: owner.patch("character", isa, {}, if_match=seq))
    same(stale.current, owner.get("character", isa))
    shaped = owner.get("character", isa, expand=["location"], fields=["name", "location"])
    same([shaped["location"]["name"], "height" in shaped], ["Ærø", False])

    spy = owner.create("character", {"name": "Spy", "hidden": True})["id"]
    same(owner.edit_links("character", isa, "friends", add=[spy])["friends"], [spy])
    same(seat.get("character", isa)["friends"], [])
    same(refusal(ow.ApiError, lambda: seat.get("character", spy)).status, 404)
    owner.create("event", {"name": "Gale", "characters": [isa]})
    draught = owner.draught(isa, components=["self", "events"], mode="act", budget=5)
    same(draught["character"]["element"]["name"], "Isa")
    same([row["element"]["name"] for row in draught["events"]], ["Gale"])

    names = [f"Law {number}" for number in range(5)]
    laws = [{"type": "law", "element": {"name": name}} for name in names]
    first, again = (owner.bulk(laws, idempotency_key="laws") for _ in range(2))
    same([first.errors, first.was_replay, again.was_replay], [False, False, True])
    same([item["status"] for item in first.items], [201] * 5)
    broken = {"type": "character", "element": {"name": "x", "location": spy}}
    failed = owner.bulk([laws[0], broken], atomic=True)
    same([failed.errors, failed.items[1]["error"]["code"]], [True, "invalid_link"])
    page = owner.list_page("law", limit=3)
    rest = owner.list_page("law", cursor=page["next_cursor"])
    same([len(page["data"]), page["has_more"], len(rest["data"])], [3, True, 2])
    same([law["name"] for law in owner.iter_elements("law", limit=2)], names)
    (doomed,) = owner.list_page("law", filter={"name__icontains": "AW 4"})["data"]
    owner.delete("law", doomed["id"], if_match=doomed["change_seq"])
    same(refusal(ow.ApiError, lambda: owner.get("law", doomed["id"])).status, 410)


def feed(owner: ow.Client, seat: ow.Client) -> None:
    for reader in (owner, seat):
        whole = reader.changes()
        same(list(reader.walk_changes(limit=2)), whole["changes"])
        tip = reader.head()
        same([tip["head"], tip["unchanged"]], [whole["head"], False])
        assert reader.head()["unchanged"]
        tide = owner.create("phenomenon", {"name": "Tide"})
        assert not reader.head()["unchanged"]
        same([row["element"] for row in reader.changes(since=tip["cursor"])["changes"]], [tide])


def proposals(owner: ow.Client, seat: ow.Client) -> None:
    law = owner.create("law", {"name": "Salt"})["id"]
    good, bad, regretted = (
        seat.propose("law", law, {"name": name}, evidence="A ledger")["id"] for name in "ABC"
    )
    seat.withdraw_proposal("law", law, regretted)
    same({row["id"] for row in owner.list_proposals("law", law)["data"]}, {good, bad})
    same(owner.accept_proposal("law", law, good)["element"]["name"], "A")
    conflict = refusal(ow.StaleProposal, lambda: owner.accept_proposal("law", law, bad))
    same(conflict.conflicts, [{"field": "name", "base": "Salt", "current": "A"}])
    declined = owner.decline_proposal("law", law, bad, "Late")
    same([declined["state"], declined["decline_reason"]], ["declined", "Late"])

    kept, dropped = (seat.create("object", {"name": name})["id"] for name in ("Oar", "Net"))
    held = refusal(ow.ProposedError, lambda: seat.patch("object", kept, {"name": "Paddle"}))
    same(held.proposal["fields"], {"name": "Paddle"})
    queue = owner.world_proposals()["data"]
    same([row["kind"] for row in queue], ["proposal", "new_element", "new_element"])
    same(list(owner.walk_world_proposals(limit=1)), queue)
    assert not owner.review_new_element("object", kept, "accept")["element"].get(ow.PROPOSED_MARK)
    same(owner.review_new_element("object", dropped, "decline", "No")["deleted"], dropped)
    same([body["name"] for body in owner.iter_elements("object")], ["Oar"])


def served(owner: ow.Client) -> dict[str, Body]:
    return {body["id"]: body for of in ow.ELEMENT_TYPES for body in owner.iter_elements(of)}


def saved(root: Path) -> dict[str, Body]:
    folder = ow.read_folder(root)
    same([folder.skipped, folder.duplicates, folder.time_current], [[], [], 12])
    return {element.id: element.body for element in folder.elements.values()}


def push(owner: ow.Client, root: Path) -> None:
    before, edited = root / "before", root / "edited"
    ow.export_world(before, client=owner)
    same(saved(before), served(owner))
    shutil.copytree(before, edited)
    (path,) = edited.glob("elements/character/isa--*.json")
    isa = json.loads(path.read_bytes())
    path.write_text(json.dumps({**isa, "description": "東京"}))
    pushed = ow.push(before, edited, client=owner, log_path=root / "push.log")
    same([pushed.planned, pushed.ok, pushed.failed], [1, 1, []])
    same(owner.get("character", isa["id"])["description"], "東京")
    ow.export_world(root / "theirs", client=owner)


def compare(owner: ow.Client, root: Path) -> None:
    """`owner` has the world that was imported from `theirs`, and then exported to `ours`."""
    theirs, ours = root / "theirs", root / "ours"
    same(served(owner), saved(theirs))
    same(saved(ours), saved(theirs))
    (isa,) = theirs.glob("elements/character/isa--*.json")
    assert (ours / isa.relative_to(theirs)).is_file()


def main(step: str, base_url: str, folder: str) -> None:
    owner = connect("OWNER", base_url)
    if step == "methods":
        for part in (world, elements, feed, proposals):
            part(owner, connect("SEAT", base_url))
    else:
        {"push": push, "compare": compare}[step](owner, Path(folder))


main(*sys.argv[1:])
