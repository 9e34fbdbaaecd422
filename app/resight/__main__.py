from resight.cli.main import app

app(prog_name="resight")
