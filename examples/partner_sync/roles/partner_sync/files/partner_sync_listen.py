"""Runs a job for the events of a Pub/Sub subscription, and acknowledges them only if it succeeds.

A job moves every file that is waiting, so an event's content does not matter, and a repeated event is harmless.
"""

import argparse
import queue
import signal
import subprocess
import sys

from google.api_core.exceptions import GoogleAPIError
from google.cloud import pubsub_v1

STOP = object()


def batches(inbox):
    """All that is waiting, time after time. An event that comes during a run needs the next: its file may be unseen."""
    while True:
        batch = [inbox.get()]
        while not inbox.empty():
            batch.append(inbox.get())
        if any(event is STOP for event in batch):
            return
        yield batch


def run_for(events, command):
    status = subprocess.run(command, stdin=subprocess.DEVNULL).returncode
    for event in events:
        if status == 0:
            event.ack()
        else:
            event.nack()
    outcome = "acknowledged" if status == 0 else "to be delivered again"
    print(f"The job ended with status {status}. Events {outcome}: {len(events)}", flush=True)


def listen(subscription, command):
    inbox = queue.SimpleQueue()
    signal.signal(signal.SIGTERM, lambda *_: inbox.put(STOP))
    with pubsub_v1.SubscriberClient() as client:
        # The client's own threads fill the inbox, and extend each event's deadline while the job runs.
        stream = client.subscribe(subscription, inbox.put)
        stream.add_done_callback(lambda _: inbox.put(STOP))
        for events in batches(inbox):
            run_for(events, command)
        stream.cancel()
        stream.result()  # Raises what ended the stream, if that was an error.


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subscription", help="as projects/PROJECT/subscriptions/NAME")
    parser.add_argument("command", nargs="+", help="the job")
    options = parser.parse_args()
    try:
        return listen(options.subscription, options.command)
    except GoogleAPIError as error:
        return f"Cannot listen to {options.subscription}: {error}"


if __name__ == "__main__":
    sys.exit(main())
