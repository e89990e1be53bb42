"""Finding, reading and writing scenario files."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from orbital_desktop import paths
from orbital_desktop.engine import limits
from orbital_desktop.engine.scenario import Scenario
from orbital_desktop.errors import InputError
from orbital_desktop.schema import nearest


def shipped_scenarios() -> list[str]:
    return sorted(path.stem for path in paths.SCENARIOS.glob("*.toml"))


def scenario_path(reference: str | os.PathLike[str]) -> Path:
    """The file of a shipped scenario's id, or of a path."""
    shipped, path = shipped_scenarios(), Path(os.path.expanduser(reference))  # noqa: PTH111
    if reference in shipped:
        return paths.SCENARIOS / f"{reference}.toml"
    if not os.path.lexists(path):
        raise InputError(
            f"{reference}: no such scenario or file. Give the path of a TOML file, "
            f"or a shipped id ({nearest(path.stem, shipped)})"
        )
    return path


def load_scenario(reference: str | os.PathLike[str] = "scenario_01") -> Scenario:
    """A shipped scenario by its id, or the scenario in a TOML file."""
    path = scenario_path(reference)
    tables = read_toml(path)
    setup = tables.setdefault("scenario", {})
    if isinstance(setup, dict):
        setup.setdefault("id", path.stem[:200])
        setup.setdefault("name", path.stem[:200])
    _refuse_misplaced_keys(tables, path)
    return Scenario.parse(tables, path)


def _keys(tables: dict[str, Any], above: str = "") -> Iterator[tuple[str, str]]:
    """Each value's table and key."""
    for key, value in tables.items():
        if not isinstance(value, dict):
            yield above, key
        elif above.count(".") < 2 and key not in ("episodes", "models"):
            yield from _keys(value, f"{above}.{key}".lstrip("."))


def _refuse_misplaced_keys(tables: dict[str, Any], path: Path) -> None:
    """A right key under a wrong heading has a better remedy than the nearest key there."""
    homes = {key: table for table, key in _keys(Scenario().model_dump(by_alias=True)) if table}
    known = {"", *homes.values()}
    for table, key in _keys(tables):
        if table in known and homes.get(key, table) != table:
            place = f"{table}.{key}".lstrip(".")
            raise InputError(f"{path}: {place}: unknown key here; it belongs under [{homes[key]}]")


def read_toml(path: Path) -> dict[str, Any]:
    text = paths.read_text(path, limits.SCENARIO_BYTES)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}.{_remedy(str(error), text)}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}: a value is too long or nested too deeply.") from None


def _remedy(message: str, text: str) -> str:
    place = re.search(r"line (\d+)", message)
    line = text.split("\n")[int(place[1]) - 1 if place else -1].strip()
    key = re.match(r"[\w.]+(?=\s*=)", line)
    if re.search(r"=\s*[-+]?\d+,\d", line):
        remedy = "write decimals with a point, as in 0.15"
    elif re.search(r"[\u2018\u2019\u201c\u201d\u2212\u00a0]", line):
        remedy = "use plain quotes, spaces and minus signs"
    elif re.search(r"[=\[,]\s*[-+]?(\.\d|\d+\.(?!\d))", line):
        remedy = "write a digit on both sides of the point, as in 0.5"
    else:
        remedy = 'write each key once, as key = 0.5, key = "text" or key = [1.0, 0.0]'
    return f" At {key[0] if key else 'that line'}, {remedy}."


def scenario_text(scenario: Scenario) -> str:
    import tomlkit

    tables = scenario.tables()
    tables["models"] = {role: choice for role, choice in tables["models"].items() if choice}
    return tomlkit.dumps({name: table for name, table in tables.items() if table})


def save_scenario(scenario: Scenario, path: Path, *, replace: bool = False) -> None:
    with paths.whole_file(path, replace=replace) as partial:
        partial.write_text(scenario_text(scenario), encoding="utf-8")
