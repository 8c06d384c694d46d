"""What a caller may choose for one report. Keys and addresses are never among the choices."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from deep_research.core.validation_messages import field_name, problem_message
from deep_research.errors import InputError
from deep_research.messages import Message

MAX_TOPIC = 20_000
MAX_SECTIONS = 50
MAX_TITLE = 300
MAX_DESCRIPTION = 4000
MAX_SOURCES = 100
MAX_TEXT = 200_000
MIN_WORDS, MAX_WORDS = 50, 100_000
MAX_BUDGET = 10**12
FILES_ENGINE = "local"
"""This name in `search_api` stands for the user's own files."""
MCP_PREFIX = "mcp:"
"""A name that starts so stands for one of the MCP servers in the user's settings."""


def _printable(name: str) -> str:
    if not name.isprintable():
        raise PydanticCustomError("unprintable", "Remove the line breaks and control characters")
    return name


Depth = Literal["quick", "standard", "deep", "exhaustive"]
Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
    AfterValidator(_printable),
]
Provider = Annotated[Name, AfterValidator(str.lower)]
Model = TypeVar("Model", bound=BaseModel)


class SearchConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    max_results: int = Field(5, ge=1, le=20, description="Results per query and engine.")
    include_domains: list[Name] = Field([], max_length=300, description="Only these sites.")
    exclude_domains: list[Name] = Field([], max_length=300, description="Never these sites.")
    time_range: Literal["day", "week", "month", "year"] | None = Field(
        None, description="Only pages this recent."
    )
    search_depth: Literal["basic", "fast", "ultra-fast", "advanced"] | None = Field(
        None, description="Tavily's search depth."
    )
    topic: Literal["general", "news", "finance"] | None = Field(
        None, description="Tavily's category."
    )
    paths: list[str] = Field([], max_length=10_000, description="Files and folders for `local`.")


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    number_of_queries: int = Field(
        4, ge=1, le=10, description="Queries per section and round: by default 2 to 6, by depth."
    )
    planner_provider: Provider = Field("deepseek", description="Who makes the outline.")
    planner_model: Name | None = Field(None, description="The provider's default if left out.")
    writer_provider: Provider = Field("deepseek", description="Who researches, writes and checks.")
    writer_model: Name | None = Field(None, description="The provider's default if left out.")
    search_api: Name = Field(
        "baidu_tavily",
        description="An engine, or several with commas. Web: baidu, tavily, deepseek, bocha, zhipu,"
        " brave, exa, searxng, duckduckgo. Papers: openalex, pubmed, arxiv. Files: local."
        " The user's servers: mcp:NAME.",
    )
    search_api_config: SearchConfig = SearchConfig()
    max_tokens: int = Field(4000, ge=16, le=393_216, description="The longest reply, in tokens.")

    @property
    def engines(self) -> list[str]:
        names = (name.strip().lower() for name in self.search_api.split(","))
        return list(dict.fromkeys(filter(None, names)))

    @property
    def searches_files(self) -> bool:
        return FILES_ENGINE in self.engines

    @property
    def mcp_servers(self) -> list[str]:
        return [n.removeprefix(MCP_PREFIX) for n in self.engines if n.startswith(MCP_PREFIX)]

    @property
    def searches_private_sources(self) -> bool:
        return self.engines != self.web_engines

    @property
    def web_engines(self) -> list[str]:
        return public_engines(self.engines)


def public_engines(names: Iterable[str]) -> list[str]:
    """Return the engines that search the web, and not the user's own files or servers."""
    return [name for name in names if name != FILES_ENGINE and not name.startswith(MCP_PREFIX)]


class SectionInput(BaseModel):
    """Sections are accepted back as they were returned, so their other fields are ignored."""

    model_config = ConfigDict(extra="ignore")

    id: int | None = Field(None, description="As returned. Leave it out for a new section.")
    title: str = Field(validation_alias=AliasChoices("title", "name"), max_length=MAX_TITLE)
    description: str | None = Field(
        None, max_length=MAX_DESCRIPTION, description="The questions that the section answers."
    )
    research: bool | None = Field(
        None, description="True by default. False: written last, from the other sections."
    )


def combine(*layers: Mapping[str, Any]) -> Options:
    """Merge layers of options as `layered` does, and validate the result."""
    return parse(Options, layered(*layers), "options")


def layered(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Merge layers of options, where later ones win.

    A model that was chosen for one provider is not carried over to another.
    """
    merged: dict[str, Any] = {}
    for layer in layers:
        for role in ("planner", "writer"):
            before = merged.get(f"{role}_provider", Options().planner_provider)
            if layer.get(f"{role}_provider", before) != before:
                merged.pop(f"{role}_model", None)
        config = {**merged.get("search_api_config", {}), **layer.get("search_api_config", {})}
        merged |= layer
        if config:
            merged["search_api_config"] = config
    return merged


def parse(model: type[Model], data: object, name: str) -> Model:
    """Validate a caller's data. The error names the field but not its value: it may be a key."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = error.errors(include_input=False)[:5]
        refusals = tuple(_refusal(model, name, problem) for problem in problems)
        raise InputError(Message("option_problems", problems=refusals)) from None


def _refusal(model: type[BaseModel], name: str, problem: ErrorDetails) -> Message:
    field = field_name(name, problem)
    if problem["type"] != "extra_forbidden":
        return Message("option_invalid", field=field, problem=problem_message(problem))
    owner = SearchConfig if len(problem["loc"]) > 1 else model
    return Message("option_unknown", field=field, names=tuple(owner.model_fields))
