"""Looking into a run."""

import psutil


def events(run, kind):
    return [event for event in run.events if event.type == kind]


def calls(run):
    return events(run, "model_call")


def work(run):
    """The record without the calls, refusals and errors on the way."""
    return [e for e in run.events if e.type not in ("model_call", "rejected", "failed")]


def living(log):
    """The stand-in processes in a log that have not ended."""
    return {line["pid"] for line in log if psutil.pid_exists(line["pid"])}
