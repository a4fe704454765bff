import json
import re
from base64 import b64encode
from contextlib import contextmanager

import pytest
from django.db import OperationalError
from django.urls import reverse

from dashboard.feeds import mqtt
from dashboard.feeds.models import Feed
from dashboard.fleet.models import Sensor
from dashboard.measurements.models import Measurement
from tasks.feeds import runner

AT = "2026-03-04T12:00:00Z"
MEASUREMENT = {"measured_at": AT, "unit": "mV", "qm_positive": 217, "qm_negative": 96, "simulated": True}


def encoded(**changes):
    return json.dumps(MEASUREMENT | changes).encode()


@pytest.fixture
def subscribed(transactional_db, broker, add_feed, until, monkeypatch):
    """`with subscribed():` runs the feed."""
    monkeypatch.setattr(runner, "RETRY_S", 0.05)
    add_feed(*broker.options)

    @contextmanager
    def running():
        Feed.objects.update(problem="Not connected yet.")
        with runner.running():
            until(lambda: Feed.objects.get().problem == "")
            yield

    return running


def test_files_and_summaries_reach_the_generator_page(
    subscribed, broker, sensor, slot_file, until, run_jobs, generator_page
):
    topic = mqtt.topic_of(sensor)
    with subscribed():
        broker.publish(topic, slot_file.data, measured_at="2026-03-01T12:00Z", load_mw="80")
        until(lambda: Feed.objects.get().stored == 1)
        run_jobs()
        assert f"/measurements/{Measurement.objects.get(status='done', load_mw=80).pk}/" in generator_page()
        for _ in range(2):
            broker.publish(topic, encoded())
        until(lambda: Feed.objects.get().repeated == 1)
    assert "217\N{NO-BREAK SPACE}mV" in generator_page()
    assert Measurement.objects.count() == 2


def test_the_broker_keeps_what_is_sent_while_nobody_listens(subscribed, broker, sensor, until):
    with subscribed():
        pass
    broker.publish(mqtt.topic_of(sensor), encoded())
    broker.stop()
    broker.start()
    with subscribed():
        until(Measurement.objects.exists)


def test_a_message_is_acknowledged_only_once_it_is_stored(subscribed, broker, sensor, until, monkeypatch):
    attempts = []

    def down(*given):
        attempts.append(given)
        raise OperationalError("The database is down.")

    with monkeypatch.context() as patch:
        patch.setattr(mqtt, "store", down)
        with subscribed():
            broker.publish(mqtt.topic_of(sensor), encoded())
            until(lambda: len(attempts) > 1)
    with subscribed():
        until(Measurement.objects.exists)
    with subscribed():  # Now it was acknowledged, so it does not come before this one again.
        broker.publish(mqtt.topic_of(sensor), encoded(qm_positive=1))
        until(lambda: Feed.objects.get().stored == 2)
    assert Feed.objects.values_list("repeated", "refused").get() == (0, 0)


def test_a_refused_message_is_kept_until_it_can_be_stored(subscribed, broker, generator, until, admin_client):
    with subscribed():
        broker.publish("statorwatch/riverside/999", encoded())
        until(lambda: Feed.objects.get().refused)
    assert "No sensor of this feed" in admin_client.get("/feeds/").text
    Sensor.objects.create(pk=999, generator=generator, phase="B")
    admin_client.post(reverse("feeds_messages", args=[Feed.objects.get().pk]), {"retry": ""})
    assert (Measurement.objects.get().sensor_id, Feed.objects.get().errors.count()) == (999, 0)


# Paho leaves the socket of a failed handshake to the garbage collector.
@pytest.mark.filterwarnings("ignore:unclosed <ssl.SSLSocket:ResourceWarning")
@pytest.mark.parametrize(
    ("kept", "cause"), [(slice(0, 4), "certificate verify failed"), (slice(6), "refused")]
)
def test_an_untrusted_broker_or_a_wrong_password_is_reported(
    transactional_db, broker, add_feed, until, kept, cause
):
    (broker.folder / "password").write_text("wrong")
    add_feed(*broker.options[kept])
    with runner.running():
        until(lambda: cause in Feed.objects.get().problem)


@pytest.fixture
def store(add_feed, sensor):
    """Without a broker. Nothing connects to this address."""
    feed = add_feed("--mqtt", "mqtts://127.0.0.1")
    return lambda payload, topic=None: mqtt.store(feed, topic or mqtt.topic_of(sensor), payload, {})


def test_a_summary_may_start_with_a_byte_order_mark(store):
    store(b"\xef\xbb\xbf" + encoded())
    assert Measurement.objects.get().qm_positive == 217


def test_a_summary_keeps_its_range_and_operating_point(store):
    store(encoded(full_scale=850, operating_point="FLH"))
    assert Measurement.objects.values_list("full_scale", "operating_point").get() == (850, "FLH")


def test_a_table_of_past_readings_is_imported_once(store):
    table = b"date,Qm+ (mV),Qm- (mV)\n2020-01-15,100,50\n2020-07-15,110,55\n"
    assert [store(table), store(table)] == [True, False]
    assert sorted(Measurement.objects.values_list("qm_positive", flat=True)) == [100, 110]


def test_a_file_may_come_inside_json(store, slot_file):
    store(
        json.dumps({"file": b64encode(slot_file.data).decode(), "name": "a.npz", "measured_at": AT}).encode()
    )
    assert Measurement.objects.get(name="a.npz").originals().get().load().data == slot_file.data


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b"{cut short", "not valid JSON"),
        (encoded(qm_postive=1), "qm_postive"),
        (encoded(measured_at=None), "needs its time"),
        (encoded(measured_at="2999-01-01T00:00Z"), "in the future"),
        (encoded(unit="furlongs"), "unit"),
        (encoded(qm_positive=float("nan")), "cannot be a Qm"),
        (encoded(version=2), "version"),
        (b'{"file": 7}', "Base64"),
    ],
)
def test_a_bad_message_is_refused_with_its_cause(store, payload, cause):
    with pytest.raises(mqtt.RefusedError, match=cause):
        store(payload)
    assert not Measurement.objects.exists()


@pytest.mark.parametrize(("more", "stored"), [(b"", 0), (b"2020-02-15,100\n", 1)])
def test_a_tables_bad_row_is_held_with_its_cause_and_stops_no_other(store, more, stored):
    store(b"date,Qm+ (mV)\n2020-01-15,many\n" + more)
    assert re.search(r"[Rr]ow 2.*many.* It is held", Feed.objects.get().errors.get().reason)
    assert Measurement.objects.count() == stored


def test_a_topic_reaches_only_its_own_plants_sensor(store, other_sensor):
    for slug in ("riverside", "hilltop"):
        with pytest.raises(mqtt.RefusedError, match="No sensor"):
            store(encoded(), f"statorwatch/{slug}/{other_sensor.pk}")
