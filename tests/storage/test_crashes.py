"""Kills, Ctrl-C, full disks and read-only folders."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import COMMAND, obey_permissions, process

import orbital_desktop as od

resource = pytest.importorskip("resource", reason="these tests need POSIX signals and limits")
STUDY = "run", "--scenario", "scenario_02", "--seed", 1, "--max-integrations", 20_000


def test_kills_at_random_moments_lose_nothing(tmp_path):
    kills = int(os.environ.get("KILLS", "15"))
    command = [sys.executable, Path(__file__).with_name("killer.py"), tmp_path, str(kills)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    print(done.stdout)
    assert json.loads(done.stdout)["kills"] >= kills


def test_a_live_run_is_followed_guarded_and_stopped_by_ctrl_c(tmp_path):
    path, copy = tmp_path / "live.h5", tmp_path / "copy.h5"
    command = [*COMMAND, "run", "--output", path, "--min-integrations", "100000000", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as study:
        try:
            while not (path.exists() and (run := od.open_run(path)).observations):
                assert study.poll() is None
                time.sleep(0.05)
            assert (run.live, run.status, run.stop_reason) == (True, "incomplete", None)
            assert run.flight(1).score == run.observations[0].score
            with pytest.raises(od.InputError, match="another process is writing"):
                od.resume_study(path)
            shutil.copy(path, copy)
        finally:
            study.send_signal(signal.SIGINT)
        summary = json.loads(study.stdout.read())
    assert (study.returncode, summary["status"], summary["stop_reason"]) == (
        130,
        "incomplete",
        "stopped",
    )
    assert run.refresh()
    assert (run.live, run.turns) == (False, summary["turns"])
    assert sorted(each.name for each in tmp_path.iterdir()) == ["copy.h5", "live.h5"]
    resumed = od.resume_study(path, min_integrations=None, max_integrations=run.integrations + 500)
    assert resumed.events[: len(run.events)] == run.events
    assert resumed.turns > run.turns

    assert "copy.h5.journal" in od.open_run(copy).notice
    with pytest.raises(od.InputError, match=r"copy\.h5\.journal"):
        od.resume_study(copy)


@pytest.mark.parametrize("room", [10_000, 400_000, 1_500_000])
def test_a_full_disk_gives_a_message_and_the_run_resumes(tmp_path, small_run, room):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    path = tmp_path / "tight.h5"
    reply = process(*STUDY, "--output", path, preexec_fn=limit)
    assert (reply.status, "Traceback" in reply.err) == (2, False)
    assert "the disk has room" in reply.err
    assert path.exists() == (room > 10_000)
    if path.exists():
        events = od.resume_study(path).events
        assert [event for event in events if event.type != "failed"] == small_run.events
    assert {each.name for each in tmp_path.iterdir()} <= {"small.h5", "tight.h5"}


def test_a_read_only_folder_reads_but_refuses_to_write(tmp_path, small_run):
    tmp_path.chmod(0o555)
    try:
        for arguments in ("resume", small_run.path), (*STUDY, "--output", tmp_path / "new.h5"):
            reply = process(*arguments, preexec_fn=obey_permissions)
            assert (reply.status, "the folder is writable" in reply.err) == (2, True)
        assert process("verify", small_run.path, preexec_fn=obey_permissions).status == 0
    finally:
        tmp_path.chmod(0o755)
    assert od.resume_study(small_run.path, max_integrations=21_000).turns > small_run.turns
