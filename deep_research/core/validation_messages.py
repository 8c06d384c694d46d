"""Turns Pydantic's problems into messages. None repeats the value, as it may be a key."""

from pydantic_core import ErrorDetails

from deep_research.messages import Message, catalogue, verbatim


def problem_message(problem: ErrorDetails) -> Message:
    """Return the catalogue's message for the problem, or Pydantic's own words if it has none."""
    if f"problem.{problem['type']}" not in catalogue():
        return verbatim(problem["msg"])
    limits = {name: _limit(value) for name, value in problem.get("ctx", {}).items()}
    return Message(f"problem.{problem['type']}", **limits)


def field_name(root: str, problem: ErrorDetails) -> Message:
    """Return the field's path, such as `options.max_tokens`, with its plain name if it has one."""
    path = ".".join([root, *(str(part)[:60] for part in problem["loc"])])
    name = next((part for part in reversed(problem["loc"]) if isinstance(part, str)), "")
    known = f"field.{name}" in catalogue() and problem["type"] != "extra_forbidden"
    return Message(f"field.{name}", path=path) if known else verbatim(path)


def _limit(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
