import typer

commands = typer.Typer()


def open_window() -> None:
    raise NotImplementedError
