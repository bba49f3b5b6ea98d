"""A WSGI application whose gunicorn worker works for STOP_SECONDS after its stop signal, and keeps the workload's notes."""

import atexit
import os
import time

notes = open(os.environ["NOTES_FILE"], "a", buffering=1)


def write_note(text):
    print(time.time_ns(), text, file=notes)


@atexit.register
def finish_work():
    write_note("signalled SIGTERM")
    end = time.monotonic() + float(os.environ["STOP_SECONDS"])
    while time.monotonic() < end:
        write_note("alive")
        time.sleep(0.005)
    write_note("finished")


def application(_environment, start_response):
    start_response("200 OK", [])
    return []


write_note("started")
