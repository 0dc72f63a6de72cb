"""The same as `mmlang3d flops`."""

from mmlang3d.commands.cli import run_tool

if __name__ == "__main__":
    raise SystemExit(run_tool("flops"))
