"""Words the dashboard's labels and messages, and lists the names that no language changes."""

from datetime import UTC, datetime

from deep_research.messages import Message, Value, catalogue

LANGUAGES = {"en": "English", "zh": "简体", "zh-TW": "繁體"}
BRANDS = {
    "openai": "OpenAI",
    "anthropic": "Anthropic",
    "gemini": "Gemini",
    "zai": "Z.ai",
    "openrouter": "OpenRouter",
    "ollama": "Ollama",
    "llamacpp": "llama.cpp",
    "vllm": "vLLM",
}
"""These providers have the same name in every language."""
REPORT_LANGUAGES = {
    "en": "English",
    "zh": "简体中文",
    "zh-TW": "繁體中文",
    "ja": "日本語",
    "ko": "한국어",
    "fr": "Français",
    "de": "Deutsch",
    "es": "Español",
    "pt": "Português",
    "ru": "Русский",
}
FORMATS = {
    "html": "HTML",
    "pdf": "PDF",
    "docx": "Word",
    "pptx": "PowerPoint",
    "xlsx": "Excel",
    "md": "Markdown",
    "json": "JSON",
    "bib": "BibTeX",
}


def translate(language: str, key: str, **values: Value) -> str:
    return Message(f"dashboard.{key}", **values).worded(language)


def in_dashboard_terms(message: Message) -> Message:
    """Return a message that names fields and buttons in place of options, flags and commands."""
    name = message.id
    values = {key: _value_in_dashboard_terms(value) for key, value in message.values.items()}
    if name.startswith("field."):
        label = f"dashboard.{name.removeprefix('field.')}"
        if label in catalogue():
            return Message("dashboard.quoted", label=Message(label))
    if name == "step_waiting" and isinstance(due := values["time"], datetime):
        left = due - datetime.now(UTC)
        values["time"] = clock(max(left.total_seconds(), 0))
    own = f"dashboard.instead.{name}"
    return Message(own if own in catalogue() else name, **values)


def clock(seconds: float) -> str:
    """Format a duration as `m:ss`, or as `h:mm:ss` from an hour up."""
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def _value_in_dashboard_terms(value: Value) -> Value:
    if isinstance(value, tuple):
        return tuple(map(_value_in_dashboard_terms, value))
    return in_dashboard_terms(value) if isinstance(value, Message) else value
