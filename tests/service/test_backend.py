"""Opening the service on its data folder."""

import pytest

from deep_research import ReportService
from deep_research.errors import (
    StorageError,
)


def test_unusable_data_folder_names_the_setting(install):
    install.data.write_bytes(b"a file, not a folder")
    with pytest.raises(StorageError, match="DEEP_RESEARCH_DATA_DIR"):
        ReportService(install.settings)
