"""Take back the labels and the settings of one run. What later runs said is kept."""

from collections import Counter

from spamnb.store import lessons
from spamnb.store.database import Store
from spamnb.store.history import Run
from spamnb.store.lessons import DIRECT, MOVED, Hold, Standing
from spamnb.store.model_file import pack_settings, unpack_settings
from spamnb.text.identity import IDENTITY_BYTES
from spamnb.training import token_cache
from spamnb.training.writing import holds_anything


def take_back(store: Store, run: Run) -> Counter[str]:
    """Inside the caller's transaction. Returns what was done, in words, with counts."""
    done = take_back_lessons(
        store, run.number, keeps_tables=run.details.get("replaced_table", False)
    )
    settings = pack_settings(store.settings)
    for key, (before, after) in run.details.get("settings", {}).items():
        if settings[key] == after:
            settings[key] = before
            done["settings put back"] += 1
    restored = unpack_settings(settings)
    if restored.reads_features == store.settings.reads_features or not holds_anything(store):
        store.save_settings(restored)
        token_cache.empty_unless_for(store, restored)
    store.execute("DELETE FROM events WHERE run = ?", [run.number])
    store.execute("UPDATE runs SET is_undone = 1 WHERE number = ?", [run.number])
    return +done


def take_back_lessons(store: Store, run: int, keeps_tables: bool) -> Counter[str]:
    """A table that replaced another stays, since the model would be left with neither."""
    columns = "identity, label, origin, is_correction, lay_in, earlier_run"
    rows = store.execute(f"SELECT {columns} FROM replaced WHERE run = ?", [run])
    before = {identity: (Standing(*rest), earlier) for identity, *rest, earlier in rows}
    query = "SELECT identity, id, label FROM lessons WHERE run = ?"
    current = store.execute(query, [run]).fetchall()
    current = [own for own in current if not keeps_tables or len(own[0]) == IDENTITY_BYTES]

    # What the run had forgotten may be learned again.
    query = "DELETE FROM holds WHERE run = ? AND identity NOT IN (SELECT identity FROM lessons)"
    store.execute(query, [run])
    done: Counter[str] = Counter()
    holds = lessons.holds(store, [identity for identity, _, _ in current])
    undone, removed = {}, []
    for identity, id_, label in current:
        if identity in before:
            standing, earlier_run = before[identity]
            lessons.set_standings(store, {id_: standing}, earlier_run)
            done[f"moved back to {standing.label}"] += standing.label != label
        else:
            removed.append(id_)
            done[f"{label} unlearned"] += 1
        if identity not in before or before[identity][0].label != label:
            folder = holds[identity].folder if identity in holds else ""
            is_direct = identity in before and before[identity][0].origin == DIRECT
            undone[identity] = Hold(folder, MOVED, "" if is_direct else label)
    lessons.remove(store, removed)
    lessons.set_holds(store, undone)
    if current:
        store.mark_changed()

    # A later run that replaced this one's word must, if undone, go back past it.
    query = "SELECT identity, run FROM replaced WHERE earlier_run = ?"
    for identity, later in store.execute(query, [run]).fetchall():
        store.execute("DELETE FROM replaced WHERE identity = ? AND run = ?", [identity, later])
        query = "UPDATE replaced SET run = ? WHERE identity = ? AND run = ?"
        store.execute(query, [later, identity, run])
    return done
