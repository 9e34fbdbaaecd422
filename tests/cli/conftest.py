import pytest
from typer.testing import CliRunner

from resight.cli.main import app


@pytest.fixture
def resight(server):
    """Run a command. Return its standard output, or all that it wrote if it is to fail."""

    def run(*arguments, status=0, typed=None, **environment):
        settings = {"RESIGHT_URL": server.url, "RESIGHT_API_KEY": server.key, "COLUMNS": "200"}
        result = CliRunner().invoke(
            app, list(map(str, arguments)), typed, settings | environment, catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result.output if status else result.stdout

    return run
