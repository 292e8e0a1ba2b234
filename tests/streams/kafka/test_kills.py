from tests.cli.running import Running
from tests.streams.kafka.kills import Drill


def test_nothing_is_lost_when_each_role_and_the_broker_are_killed(broker, tmp_path):
    try:
        counts = Drill(broker, tmp_path, seed=2, kills=7, most_at_once=[4]).run()
    finally:
        broker.wait_until_ready()
    assert all(events for events, _ in counts.values())


def test_a_worker_stops_quietly_while_the_broker_is_away(broker, rig, tmp_path):
    environment = {"COINSIEVE_KAFKA_PREFIX": rig.settings.kafka.prefix}
    arguments = ("worker", "heuristics", "linker", "--kafka", broker.address)
    with Running(tmp_path / "store", *arguments, **environment) as worker:
        rig.send("tags", b"{")
        worker.until(lambda: rig.records("dead-letters"))
        broker.kill()
        try:
            worker.stop()
        finally:
            broker.start()
    assert not [line for line in worker.output.splitlines() if line.startswith(("Traceback", "Task "))]
