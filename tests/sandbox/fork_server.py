"""A stand-in fork server: runs each line of JSON on stdin in a confined child."""

import json
import os
import sys

from layerlab.formats.limits import Limits
from layerlab.grading.sandbox.confinement import Sandbox

settings = json.loads(sys.argv[1])
exec(settings["before"])
limits = Limits(memory_mb=settings["memory_mb"], file_mb=1)
sandbox = Sandbox(settings["packages"], limits, settings["folder"], portable=settings["portable"])
for package in settings["packages"]:
    __import__(package)


def work(scratch, code, cpu_seconds):
    os.setsid()
    names = {"os": os, "sys": sys, "sandbox": sandbox, "scratch": scratch, "result": None}
    names["protections"] = sandbox.confine(scratch, cpu_seconds)
    try:
        exec(code, names)
    except Exception as error:
        return {"error": type(error).__name__, "message": str(error)}
    return {"result": names["result"]}


for line in sys.stdin:
    scratch = sandbox.new_scratch()
    if os.fork() == 0:
        try:
            print(json.dumps(work(scratch, **json.loads(line))), flush=True)
            os._exit(0)
        finally:
            os._exit(1)
    if status := os.waitstatus_to_exitcode(os.wait()[1]):
        print(json.dumps({"error": "died", "message": status}), flush=True)
