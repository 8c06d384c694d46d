import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow


def test_httpx_is_whole_before_any_model_call():
    """Or the OpenAI SDK could meet it half loaded, while another thread imports Tavily's."""
    code = "import sys, deep_research.providers.models.chat; sys.modules['httpx'].Response"
    subprocess.run([sys.executable, "-c", code], check=True)
