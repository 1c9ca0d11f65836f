"""Turns a YAML file into a model, or into one line that names the file, the key and the fix."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from interlock.errors import InputError
from interlock.files import read_limited

MAX_BYTES = 256_000
MAX_DEPTH = 20
MAX_VALUES = 100_000


class Section(BaseModel):
    """A mapping in a user's file. Unknown keys are errors, and an empty value means the default."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        for key in data:
            if key not in cls.model_fields:
                problem = unknown("key", str(key), cls.model_fields)
                raise PydanticCustomError("key", "{problem}", {"problem": problem, "key": str(key)})
        return {key: value for key, value in data.items() if value is not None}


Model = TypeVar("Model", bound=BaseModel)


def unknown(kind: str, name: str, choices: Iterable[str]) -> str:
    """Say that `name` is not among `choices`, and list them."""
    choices = list(choices)
    close = get_close_matches(name, choices, n=1, cutoff=0.7)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    return f"unknown {kind} {name!r}{hint}; valid choices: {', '.join(choices) or 'none'}"


def choose(kind: str, name: str, choices: Iterable[str]) -> str:
    """Return `name`, if it is among `choices`."""
    choices = list(choices)
    if name not in choices:
        raise InputError(unknown(kind, name, choices))
    return name


@contextmanager
def blame(*places: object) -> Iterator[None]:
    """Prefix the file and key, or whatever else `places` name, to an InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(": ".join([*(str(p) for p in places if p), str(error)])) from None


def read_yaml(path: Path) -> Any:
    """Read YAML 1.2, in which `1e-3` is a number, `no` is text and a repeated key is an error."""
    content = read_limited(path, MAX_BYTES)
    try:
        data = YAML(typ="safe", pure=True).load(content)
    except MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        hint = " (the file holds a no-break space)" * ("\u00a0".encode() in content)
        # The values that it quotes for a repeated key are half built, and not the file's.
        problem = _one_line(error.problem or error).partition(' with value "')[0]
        raise InputError(f"{path}: {line}{problem}{hint}") from None
    except (YAMLError, ValueError, TypeError) as error:
        raise InputError(f"{path}: {_one_line(error)}") from None
    except RecursionError:
        raise InputError(f"{path}: nested more than {MAX_DEPTH} deep") from None
    with blame(path):
        _check_size(data)
    return data


def validate(model: type[Model], data: Any, source: Path | None, key: str = "") -> Model:
    """Build `model` from the `data` found under `key` in the file `source`."""
    folder = source.absolute().parent if source else Path.cwd()
    try:
        return model.model_validate({} if data is None else data, context={"folder": folder})
    except ValidationError as error:
        first = error.errors(include_url=False)[0]
    steps = [*first["loc"], first["ctx"]["key"]] if first["type"] == "key" else first["loc"]
    key += "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    with blame(source, _one_line(key.lstrip("."))):
        raise InputError(_one_line(_explain(first)))


def _explain(error: ErrorDetails) -> str:
    match error["type"]:
        case "key":
            return error["msg"]
        case "missing":
            return "missing, and it has no default"
        case "value_error":
            return str(error["ctx"]["error"])
        case "model_type" | "dict_type":
            wanted = "should be a mapping of `key: value` lines"
        case "tuple_type" | "list_type":
            wanted = "should be a list"
        case _:
            wanted = error["msg"].removeprefix("Input ")
    return f"{wanted}; found {error['input']!r:.60}"


def _check_size(data: Any) -> None:
    # Aliases let a small file stand for a huge or endless value.
    pending = [(data, 0)]
    for _ in range(MAX_VALUES):
        if not pending:
            return
        value, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise InputError(f"nested more than {MAX_DEPTH} deep")
        if isinstance(value, dict | list | tuple):
            children = value.values() if isinstance(value, dict) else value
            pending += [(child, depth + 1) for child in children]
    raise InputError(f"holds more than {MAX_VALUES:,} values")


def _one_line(text: object) -> str:
    return " ".join(str(text).split())
