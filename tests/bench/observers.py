"""What metrics and the call log add to a call: `python -m tests.bench.observers`."""

import logging
import os
import time
from types import SimpleNamespace as Fields

import django

CALLS, ROUNDS = 2000, 15


def microseconds(*attached):
    from proxy.call import Call
    from proxy.observers import Observers

    agent = Fields(name="bot", tenant=Fields(name="acme"))
    server, pin = Fields(name="shop"), Fields(findings=())
    call = Call(
        Fields(headers={}), agent, "tools/call", {}, "shop/read", server, pin, forwarded=True
    )
    observers, reply, rounds = Observers(), {"result": {}}, []
    for attach in attached:
        attach(observers)
    for _ in range(ROUNDS):
        started = time.process_time()
        for _ in range(CALLS):
            observers.begin(call)
            call.sent_at = time.monotonic()
            call.answered_at = time.monotonic()
            observers.end(call, reply)
        rounds.append(time.process_time() - started)
    return sorted(rounds)[ROUNDS // 2] / CALLS * 1e6


def main():
    os.environ |= {"DJANGO_SETTINGS_MODULE": "tests.settings", "DOORWARD_LOG_FORMAT": "json"}
    django.setup()
    from doorward.operations import calllog, tally

    def metrics(observers):
        observers.append(tally.Tally(observers).count)

    print(f"metrics                 {microseconds(metrics):6.1f} µs of CPU a call")
    with open(os.devnull, "w") as nowhere:
        logging.getLogger().handlers[0].setStream(nowhere)
        calllog.logger.setLevel(logging.INFO)
        print(f"and a JSON line for it  {microseconds(metrics, calllog.attach):6.1f}")


if __name__ == "__main__":
    main()
