from coinsieve.state import outbox
from coinsieve.state.outbox import Message, Outbox
from tests.engine.chains import writing


def test_a_backlog_of_events_leaves_in_portions_in_order_and_once(tmp_path, monkeypatch):
    monkeypatch.setattr(outbox, "PORTION_BYTES", 20)
    messages = [Message(b"%d" % number, bytes(10)) for number in range(5)]
    for message in messages:
        with writing(tmp_path) as writer:
            writer.outbox.add("alerts", [message])
            writer.store.commit()
    heard = []
    with writing(tmp_path) as writer:
        for _ in range(2):
            Outbox(writer.store, ["alerts"]).drain(lambda _, portion: heard.append(portion))
            writer.store.commit()
    assert heard == [messages[:2], messages[2:4], messages[4:]]
